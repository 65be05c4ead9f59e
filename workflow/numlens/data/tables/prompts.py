"""A user's own table of prompts."""

import math
from pathlib import Path
from typing import Any

import pandas as pd

from numlens.data.tables.cells import clean_text, readings
from numlens.data.tables.headers import wanted_rows
from numlens.data.tables.sheets import open_sheets
from numlens.errors import InputError
from numlens.limits import MAX_PROMPT
from numlens.units import is_known

MARKER = "{distractor}"
OPTIONAL = ("id", "answer", "unit", "group", "entity")


def read_prompts(path: Path, decimal: str | None = None) -> pd.DataFrame:
    """Return `row`, `prompt` and the optional columns. An InputError names the row and cause."""
    try:
        sheet, rows = wanted_rows(open_sheets(path, prose=True), [["prompt"]], {}, OPTIONAL)
        found: dict[str, dict[str, Any]] = {}
        for number, cells in rows.items():
            if not any(map(clean_text, cells.values())):
                continue
            try:
                row = _prompt(cells, decimal or ("" if sheet.delimiter == ";" else None))
            except InputError as error:
                raise InputError(f"row {number}: {error}.") from None
            earlier = found.setdefault(row["id"] or row["prompt"], row | {"row": number})
            if any(str(value) != str(earlier[key]) for key, value in row.items()):
                same = "id" if row["id"] else "prompt"
                raise InputError(
                    f"rows {earlier['row']} and {number} differ but share their {same}."
                )
        if not found:
            raise InputError("no row below the header has a prompt.")
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    return pd.DataFrame(found.values())


def _prompt(cells: dict[str, Any], decimal: str | None) -> dict[str, Any]:
    given = cells["prompt"]
    text = ("" if given is None else str(given)).replace("\r\n", "\n").strip()
    if not isinstance(given, str | int | float | None):
        raise InputError("the prompt is not text")
    if not text.replace(MARKER, "").strip():
        raise InputError("the prompt is empty")
    if len(text) > MAX_PROMPT:
        raise InputError(
            f"the prompt has {len(text):,} characters, and the limit is {MAX_PROMPT:,}"
        )
    if text.count(MARKER) > 1:
        raise InputError(f"the prompt holds {MARKER} more than once")
    unit = clean_text(cells.get("unit")) or None
    if unit and not is_known(unit):
        raise InputError(f"{unit!r} is not a unit. Leave it empty to take numbers as they stand")
    labels = {key: clean_text(cells.get(key)) for key in ("id", "group", "entity")}
    return {
        "prompt": text,
        "answer": _answer(cells.get("answer"), unit, decimal),
        "unit": unit,
        **labels,
    }


def _answer(cell: Any, unit: str | None, decimal: str | None) -> float:
    """`decimal` is None where a lone point is a decimal point, and empty where that is open."""
    try:
        found = readings(cell, unit=unit or "count")
    except InputError as error:
        raise InputError(f"the answer {clean_text(cell)[:60]!r} {error}") from None
    if len(set(found.values())) < 2:
        return next(iter(found.values()), math.nan)
    if mark := decimal or ("." if decimal is None and "." in str(cell) else None):
        return found[mark]
    raise InputError(
        f"the answer {cell!r} is ambiguous: {found['.']:g} or {found[',']:g}. Write it without "
        "the mark, or set `data.decimal`"
    )

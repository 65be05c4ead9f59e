"""Parse the column of true answers in a table of prompts."""

import math
import re
from collections.abc import Mapping
from typing import Any

from numlens.answers.mentions import Wanted, mentions
from numlens.answers.scales import on_scale
from numlens.data.tables.cells import MARKS, clean_text, readings
from numlens.errors import InputError

_CURRENCY = r"[$€£¥₹]|US\$|USD|EUR|GBP"
_AFFIXED = re.compile(rf"(?P<sign>[-−]?)\s*(?:{_CURRENCY})?\s*(?P<number>.*?)\s*(?:%|{_CURRENCY})?")
_ONE_QUANTITY = re.compile(rf"[-−(]*(?:{_CURRENCY})? ?[-−(]*\d[\d,]*(?:\.\d+)?\)?[^\d,;]{{0,30}}")
_FRACTION = re.compile(r"([-−]?\d+) ?/ ?(0*[1-9]\d*)")


def true_answers(
    cells: Mapping[int, tuple[Any, str | None, float]], decimal: str | None, delimiter: str | None
) -> dict[int, float]:
    """Return each row's answer, or NaN, from its cell, unit and scale.

    The decimal mark is the one given, or else that of the cells which allow only one.
    """
    read = {number: _readings(number, *cell) for number, cell in cells.items()}
    marks = {mark for values in read.values() if len(values) == 1 for mark in values}
    column_mark = decimal or (min(marks) if len(marks) == 1 else None)
    answers = {}
    for number, values in read.items():
        if len(set(values.values())) < 2:
            answers[number] = next(iter(values.values()), math.nan)
            continue
        text = _last_line(cells[number][0])
        # A lone point, and any mark in dollars or after ####, follow English usage.
        english = ("." in text and delimiter != ";") or re.search(
            "[$£]|####", str(cells[number][0])
        )
        if not (mark := column_mark or ("." if english else None)):
            raise InputError(
                f"row {number}: the answer {text!r} is ambiguous: {values['.']:g} or "
                f"{values[',']:g}. Write it without the mark, or set `data.decimal`."
            )
        answers[number] = values[mark]
    return answers


def _last_line(cell: Any) -> str:
    """Return what follows `####`, with which worked solutions mark their result."""
    return clean_text(cell).rpartition("####")[2].strip()


def _readings(number: int, cell: Any, unit: str | None, scale: float) -> dict[str, float]:
    if isinstance(cell, list) and len(cell) == 1:
        cell = cell[0]
    written = _last_line(cell)
    if isinstance(cell, str):
        cell = written
        if fraction := _FRACTION.fullmatch(cell):
            return dict.fromkeys(MARKS, int(fraction[1].replace("−", "-")) / int(fraction[2]))
        if (affixed := _AFFIXED.fullmatch(cell)) and re.search(r"\d", affixed["number"]):
            cell = affixed["sign"] + affixed["number"]
    try:
        return readings(cell, unit=unit or "count")
    except InputError as error:
        # One quantity and nothing else, such as "$100 million", "(100)" or "100 mcg".
        said = mentions(written, Wanted(unit)) if _ONE_QUANTITY.fullmatch(written) else []
        if len(said) == 1 and (value := said[0].value) is not None:
            is_stated = said[0].is_scaled and not math.isnan(scale)
            return dict.fromkeys(MARKS, on_scale(value, scale, math.nan, stated=is_stated))
        raise InputError(f"row {number}: the answer {clean_text(cell)[:60]!r} {error}.") from None

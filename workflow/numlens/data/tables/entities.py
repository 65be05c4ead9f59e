"""Read a user's table of entities."""

import logging
import re
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path

import pandas as pd
import yaml

from numlens.data.facts import Source
from numlens.data.settings import Layout
from numlens.data.splits import SPLITS
from numlens.data.tables import plausibility
from numlens.data.tables.cells import MARKS, MISSING, clean_text, readings, without_notes
from numlens.data.tables.headers import Rows, header_key, wanted_rows
from numlens.data.tables.identities import entity_facts
from numlens.data.tables.sheets import open_sheets
from numlens.errors import InputError
from numlens.limits import OWN_SPLIT
from numlens.paths import DEFAULTS

logger = logging.getLogger(__name__)

LONG_FORM, SPLIT = ("name", "attribute", "value"), "split"
_FIGURE = re.compile(r"[-−+]?[\d.,' ]*\d(?:[eE][-+]?\d+)?")
Column = dict[int, dict[str, float]]  # `readings` under the row's number


def read_table(
    path: str | Path,
    attributes: Sequence[str],
    *,
    units: Mapping[str, str | None] | None = None,
    decimal: str | None = None,
    columns: Mapping[str, str] | None = None,
    missing: Sequence[str | float] = (),
    real: Sequence[float] = (),
) -> pd.DataFrame:
    """Read a CSV, TSV, Parquet or xlsx file as rows of entity_id, name, attribute and value.

    An InputError names the row and the cause. The last four options are those of the config's
    `data`.

    Args:
        path: The table, with a column for each attribute or a row for each value.
        attributes: Those to read.
        units: By attribute, to tell years and counts from other numbers. No value is converted, and
            the built-in attributes need none.
        decimal: The file's decimal mark, where its cells leave that open.
        columns: The table's own header for any column that is not called by its name.
        missing: Cells that mean "no value".
        real: Values that look like such a code, and are not.
    """
    layout = Layout(dict(columns or {}), tuple(missing), tuple(real))
    return read_entities(Path(path), attributes, units or {}, decimal, layout)[0].facts


def read_entities(
    path: Path,
    attributes: Sequence[str],
    units: Mapping[str, str | None],
    decimal: str | None,
    layout: Layout,
) -> tuple[Source, list[str]]:
    """Return the table's facts, covariates and any split, and the headers of its other columns."""
    catalog = yaml.safe_load(DEFAULTS.read_text(encoding="utf-8"))["attribute_catalog"]
    known = {name: entry["unit"] for name, entry in catalog.items()} | dict(units)
    axes = {name: layout.axes.get(name) or _axis(name, known) for name in attributes}
    try:
        forms = [("name", *attributes), LONG_FORM]
        optional = ("id", SPLIT, *layout.covariates)
        sheet, rows, unused = wanted_rows(open_sheets(path), forms, layout.columns, optional)
        long = any(not set(row) >= set(attributes) for row in rows.values())
        rows = _spread(rows, attributes, layout.columns) if long else rows
        cells = {n: _read_column(rows, n, known.get(n), axes[n], layout) for n in attributes}
        marks = {mark for c in cells.values() for r in c.values() if len(r) == 1 for mark in r}
        settle, values = partial(_settle, decimal=decimal, marks=marks), {}
        for name, column in cells.items():
            # Outside semicolon files, a lone point is a decimal point unless the value is whole.
            plain = sheet.delimiter != ";" and known.get(name) not in ("count", "year")
            settled = settle(column, rows, name, plain=plain)
            values[name] = _plausible(settled, rows, name, known.get(name), axes[name], layout)
        facts, dropped, entities = entity_facts(rows, values, long=long)
        rows = {number: rows[number] for number in entities}
        present = {name for row in rows.values() for name in row}
        if SPLIT in present:
            facts[OWN_SPLIT] = facts["entity_id"].map(_by_entity(_splits(rows), entities, SPLIT))
        settle = partial(settle, plain=sheet.delimiter != ";")
        covariates = pd.DataFrame(
            {
                name: _by_entity(_covariate(rows, name, settle, layout), entities, name)
                for name in layout.covariates
                if name in present
            }
        )
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    for reason, names in dropped.drop_duplicates(["entity_id", "reason"]).groupby("reason")["name"]:
        logger.warning("%s: left out %d (%s), such as %r.", path, len(names), reason, names.iloc[0])
    return Source(facts, dropped=dropped, covariates=covariates), unused


def _splits(rows: Rows) -> dict[int, str]:
    splits = {number: clean_text(row[SPLIT]).casefold() for number, row in rows.items()}
    if unknown := [number for number, split in splits.items() if split not in SPLITS]:
        raise InputError(
            f"{_cell(rows, unknown[0], SPLIT)} is not train, dev or test. Correct it or, to have "
            "numlens split the table, rename the column."
        )
    return splits


def _covariate(
    rows: Rows, name: str, settle: Callable[..., dict[int, float]], layout: Layout
) -> Mapping[int, float | str]:
    """Return the cells that are not empty: as numbers if most are, and else as text."""
    codes = {"", *(clean_text(code).casefold() for code in layout.missing)}
    texts = {number: clean_text(row[name]) for number, row in rows.items()}
    texts = {number: text for number, text in texts.items() if text.casefold() not in codes}
    stated = [text for text in texts.values() if text.casefold() not in MISSING]
    if sum(bool(_FIGURE.fullmatch(text)) for text in stated) <= len(stated) / 2:
        return texts
    column = _read_column({number: rows[number] for number in texts}, name, None, None, layout)
    return _plausible(settle(column, rows, name), rows, name, None, None, layout)


def _by_entity(cells: Mapping[int, object], entities: Mapping[int, str], column: str) -> pd.Series:
    """Return each entity's cell, in which all of its rows must agree."""
    first_row: dict[str, int] = {}
    for number, cell in cells.items():
        if cells[earlier := first_row.setdefault(entities[number], number)] != cell:
            raise InputError(
                f"rows {earlier} and {number} are about one entity, and differ in column {column}."
            )
    return pd.Series({entity: cells[number] for entity, number in first_row.items()})


def _axis(attribute: str, units: Mapping[str, str | None]) -> str | None:
    short = re.fullmatch("(lat)(itude)?|lng|lon(g|gitude)?", attribute.casefold())
    if not short or units.get(attribute) not in (None, "degree"):
        return None
    return "latitude" if short[1] else "longitude"


def _spread(rows: Rows, attributes: Sequence[str], columns: Mapping[str, str]) -> Rows:
    """Put each long-form row's value under its attribute."""
    names = {header_key(columns.get(name, name)): name for name in attributes}
    present = dict.fromkeys(header_key(row["attribute"]) for row in rows.values())
    if lacking := [columns.get(name, name) for key, name in names.items() if key not in present]:
        raise InputError(
            f"no row is about {', '.join(lacking)}. It has: {', '.join(present)[:300]}."
        )
    return {
        number: row | {name: row["value"]}
        for number, row in rows.items()
        if (name := names.get(header_key(row["attribute"])))
    }


def _read_column(
    rows: Rows, attribute: str, unit: str | None, axis: str | None, layout: Layout
) -> Column:
    words = {clean_text(code).casefold() for code in layout.missing}
    column = {}
    for number, row in rows.items():
        if words and without_notes(row.get(attribute)).casefold() in words:
            continue
        try:
            if by_mark := readings(row.get(attribute), unit=unit, axis=axis):
                column[number] = by_mark
        except InputError as error:
            hint = 'If it means "no value", list it in `data.missing`.'
            raise InputError(f"{_cell(rows, number, attribute)} {error}. {hint}") from None
    return column


def _settle(
    column: Column, rows: Rows, attribute: str, *, decimal: str | None, marks: set[str], plain: bool
) -> dict[int, float]:
    """Resolve the decimal mark: as given, else from the column, else from the file."""
    column_mark = next(
        (mark for by_mark in column.values() if len(by_mark) == 1 for mark in by_mark), None
    )
    mark = decimal or column_mark or (min(marks) if len(marks) == 1 else None)
    values = {}
    for number, by_mark in column.items():
        if mark and mark not in by_mark:
            raise InputError(
                f"{_cell(rows, number, attribute)} does not fit the decimal mark {mark!r} of the "
                "other cells. Write all numbers one way."
            )
        is_ambiguous = not mark and by_mark[MARKS[0]] != by_mark[MARKS[1]]
        if is_ambiguous and not (plain and "." in str(rows[number][attribute])):
            raise InputError(
                f"{_cell(rows, number, attribute)} is ambiguous: "
                f"{by_mark['.']:g} or {by_mark[',']:g}. "
                "Set `data.decimal` to the file's decimal mark, '.' or ','."
            )
        values[number] = by_mark[mark or "."]
    return values


def _plausible(
    values: dict[int, float],
    rows: Rows,
    attribute: str,
    unit: str | None,
    axis: str | None,
    layout: Layout,
) -> dict[int, float]:
    codes = set(map(clean_text, layout.missing))  # also where a cell spells one differently
    values = {
        row: value for row, value in values.items() if not (codes and clean_text(value) in codes)
    }
    if row := plausibility.missing_code(values, unit=unit, real=layout.real):
        raise InputError(
            f'{_cell(rows, row, attribute)} looks like a code for "no value". If it is one, set '
            f"`data.missing: [{clean_text(values[row])}]`. If not, list it in `data.real`."
        )
    # A few values over 180 are more likely to have lost their decimal points.
    many = sum(value > 180 for value in values.values()) >= max(3, len(values) / 10)
    if axis == "longitude" and many and all(0 <= value <= 360 for value in values.values()):
        values = {row: value - 360 if value > 180 else value for row, value in values.items()}
    if fault := plausibility.impossible(
        {row: v for row, v in values.items() if v not in layout.real}, unit=unit, axis=axis
    ):
        raise InputError(
            f"{_cell(rows, fault[0], attribute)} {fault[1]}. Correct it, or list it in "
            "`data.missing`."
        )
    return values


def _cell(rows: Rows, number: int, attribute: str) -> str:
    return f"row {number}, column {attribute}: {clean_text(rows[number][attribute])[:60]!r}"

"""Turn a table's rows into the text of its cells, by its layout."""

import math
from collections.abc import Mapping

import pandas as pd

from numlens.report.doubts import warning
from numlens.report.latex.floats import Column, floats
from numlens.tables import Field, Layout, declared
from numlens.vocabulary import Labels, header, label

MOST_MEASURES = 5  # of a table whose layout lists no fields
MISSING = "–"
DOUBT = " ‡: many answers were unreadable, ran on, or differed under free decoding."


def to_latex(
    table: pd.DataFrame,
    name: str = "",
    labels: Labels | None = None,
    others: Mapping[str, pd.DataFrame] | None = None,
) -> str:
    """Return the floats of one table. `others` holds those that its layout `also_reads`."""
    layout = declared(name).latex or Layout(f"{name.replace('_', ' ').capitalize() or 'Results'}.")
    labels = labels or Labels()
    tables = [table, *((others or {})[other] for other in layout.also_reads)]
    rows = labels.renamed(layout.rows(*map(labels.with_units, tables)))
    if rows.empty:
        nothing = Column("Result", ["This study has nothing to put here."], True, line_length=40)
        return floats(name, layout.caption, [nothing], [""])
    groups = pd.Series(_joined(rows, layout.groups, name, ", "), dtype=str)
    order = groups.groupby(groups, sort=False).ngroup().argsort(kind="stable")
    rows, groups = rows.iloc[order], groups.iloc[order]
    doubts = [bool(warning(row)) for row in rows.to_dict("records")]
    fields = [field for field in layout.fields or _plain_fields(table) if _has_values(rows, field)]
    columns = [_column(rows, field, name) for field in fields]
    caption = layout.caption
    if any(doubts):
        columns.append(Column("", ["‡" if doubt else "" for doubt in doubts], is_text=True))
        caption += DOUBT
    return floats(name, caption, columns, groups.tolist())


def _plain_fields(table: pd.DataFrame) -> list[Field]:
    """Show the columns that name a row, and the first measures."""
    measures = list(table.select_dtypes("number"))
    leading = table.columns[: table.columns.get_loc(measures[0])] if measures else table.columns
    fields = [Field([column], form="text") for column in leading if column != "model"]
    for column in measures[:MOST_MEASURES]:
        is_whole = pd.api.types.is_integer_dtype(table[column])
        is_p = "p" in column.split("_")
        fields.append(Field([column], form="p" if is_p else "count" if is_whole else "number"))
    return fields


def _has_values(rows: pd.DataFrame, field: Field) -> bool:
    if not set(field.columns) <= set(rows):
        return False
    return field.interval is not None or bool(rows[field.columns].notna().any(axis=None))


def _joined(rows: pd.DataFrame, columns: list[str], table: str, between: str) -> list[str]:
    present = [column for column in columns if column in rows]
    return [
        between.join(label(row[c], c, table) for c in present if pd.notna(row[c]))
        for row in rows.to_dict("records")
    ]


def _column(rows: pd.DataFrame, field: Field, table: str) -> Column:
    title = field.header or header(field.columns[0], table)
    title = title[0].upper() + title[1:] if len(title.split()[0].strip(",")) > 1 else title
    if field.form == "text":
        cells = _joined(rows, field.columns, table, field.between)
        return Column(title, cells, is_text=True, line_length=field.line_length)
    cells = [
        field.between.join(_number(value, field.form) for value in values)
        for values in rows[field.columns].itertuples(index=False)
    ]
    if not field.interval or not set(field.interval) <= set(rows):
        return Column(title, cells)
    intervals = [
        "" if pd.isna(low) else f"[{_number(low, field.form)}, {_number(high, field.form)}]"
        for low, high in rows[list(field.interval)].itertuples(index=False)
    ]
    return Column(title, cells, intervals=intervals if any(intervals) else None)


def _number(value: float, form: str) -> str:
    if pd.isna(value):
        return MISSING
    if form == "p" and value < 0.001:
        return "<.001"
    if form == "share":
        return f"{value:.0%}"
    if form == "count":
        return f"{value:,.0f}"
    if not math.isfinite(value) or abs(value) >= 1e5:
        return f"{value:.1e}".replace("-", "−")
    text = f"{value:z.{2 if form == 'number' else 3}f}".replace("-", "−")
    # Without its leading zero, a number and its interval fit a column.
    return text.replace("0.", ".", 1) if text.startswith(("0.", "−0.")) else text

"""Find a table's header, and take the wanted cells from the rows below it."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from numlens.data.tables.cells import clean_text, without_notes
from numlens.data.tables.sheets import HEADER_DEPTH, AmbiguousRow, Sheet, Unclosed
from numlens.errors import InputError

Rows = dict[int, dict[str, Any]]  # cells by column, under the row's number


class Found(NamedTuple):
    """A table within a file."""

    sheet: Sheet
    rows: Rows  # the wanted cells of those below the header
    unused: list[str]  # the headers of its other columns


class _Candidate(NamedTuple):
    """A row that may be the header of one form of table."""

    sheet: Sheet
    row: int
    form: list[str]
    lacking: list[str]  # the form's columns that the row does not have
    headers: dict[str, str]


def header_key(cell: Any) -> str:
    return re.sub(r"[\s_-]+", "_", without_notes(cell, "header").casefold())


def wanted_rows(
    sheets: list[Sheet],
    forms: Sequence[Sequence[str]],
    columns: Mapping[str, str],
    optional: Sequence[str] = ("id",),
) -> Found:
    """Find the table among the sheets, and take the wanted cells of its rows.

    `forms` are the sets of columns that would do, and `columns` the user's headers for any.
    """
    named = [name for name in optional if name in columns]
    forms = [list(dict.fromkeys([*form, *named])) for form in forms]
    candidates = []
    for sheet in sheets:
        for index, row in enumerate(sheet.head):
            keys = list(map(header_key, row))
            headers = _headers(keys, columns)
            for form in forms:
                lacking = [n for n in form if header_key(headers.get(n, n)) not in keys]
                candidates.append(_Candidate(sheet, index, form, lacking, headers))
    whole = [candidate for candidate in candidates if not candidate.lacking]
    if len(titles := list(dict.fromkeys(candidate.sheet.title for candidate in whole))) > 1:
        listed = " and ".join(map(repr, titles))
        raise InputError(f"the sheets {listed} each hold such a table. Keep one.")
    if whole:
        sheet, index, form, _, headers = whole[0]
        wanted = {name: headers.get(name, name) for name in [*optional, *form]}
        used = {"", *map(header_key, wanted.values())}
        unused = [clean_text(cell) for cell in sheet.head[index] if header_key(cell) not in used]
        return Found(sheet, _body(sheet, index, wanted), unused)

    setting = "`data.columns`" if "name" in forms[0] else "`--column` or `distraction.columns`"
    nothing = _Candidate(Sheet([[]], iter(())), 0, forms[0], forms[0], {})
    nearest = max(candidates, key=lambda c: len(c.form) - len(c.lacking), default=nothing)
    sheet, index, lacking = nearest.sheet, nearest.row, nearest.lacking
    raise InputError(
        f"no column is called {', '.join(columns.get(n, n) for n in lacking)}. Row {index + 1} "
        f"has: {', '.join(map(clean_text, sheet.head[index]))[:300] or 'nothing'}. The header was "
        f"looked for in the first {HEADER_DEPTH} rows."
        f" Rename a column, or give its header in {setting}."
    )


def _headers(keys: list[str], columns: Mapping[str, str]) -> dict[str, str]:
    """Add the headers of Wikidata exports, where `x` is the id and `xLabel` the name."""
    present = set(keys)
    pairs = [key for key in keys if key and f"{key}label" in present]
    if "name" in columns or "name" in keys:
        pairs = [key for key in pairs if f"{key}label" == header_key(columns.get("name"))]
    pairs = ["item"] if "item" in pairs else pairs
    return ({"id": pairs[0], "name": f"{pairs[0]}label"} if len(pairs) == 1 else {}) | dict(columns)


def _body(sheet: Sheet, header: int, headers: Mapping[str, str]) -> Rows:
    grid = sheet.rows()
    keys = list(map(header_key, grid[header]))
    wanted = {name: header_key(text) for name, text in headers.items() if header_key(text) in keys}
    if repeated := [name for name, key in wanted.items() if keys.count(key) > 1]:
        raise InputError(
            f"row {header + 1} has two columns called {headers[repeated[0]]}. Keep one."
        )
    places = {name: keys.index(key) for name, key in wanted.items()}
    # Some programs end every row with a delimiter. One longer row has had a cell cut in two.
    widths = Counter(len(cells) for cells in grid[header + 1 :] if any(cells))
    usual = max([len(keys), *(width for width, _ in widths.most_common(1))])
    rows = {}
    first_number = header + 1 if sheet.headless else header + 2
    for number, cells in enumerate(grid[header + 1 :], start=first_number):
        row = {name: cells[i] if i < len(cells) else None for name, i in places.items()}
        if isinstance(cells, AmbiguousRow):
            raise InputError(
                f"row {number} opens a quotation that closes some lines below, and those lines "
                "look like rows. Delete the quotation marks, or the line breaks."
            )
        if any(isinstance(cell, Unclosed) for cell in row.values()):
            raise InputError(f"row {number} has a stray quotation mark.")
        longer = len(cells) > usual and any(cells)
        if sheet.delimiter and (longer or any(map(clean_text, cells[len(keys) :]))):
            raise InputError(
                f"row {number} has {len(cells)} cells and the header {len(keys)}. "
                f"Put quotes around any cell that holds {sheet.delimiter!r}."
            )
        repeats_header = all(header_key(cell) == wanted[name] for name, cell in row.items())
        if not repeats_header:
            rows[number] = row
    return rows

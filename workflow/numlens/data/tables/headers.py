"""Find a table's header, and take the wanted cells from the rows below it."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from numlens.data.tables.cells import clean_text, without_notes
from numlens.data.tables.sheets import HEADER_DEPTH, Doubtful, Sheet, Unclosed
from numlens.errors import InputError

Rows = dict[int, dict[str, Any]]  # cells by column, under the row's number


def header_key(cell: Any) -> str:
    return re.sub(r"[\s_-]+", "_", without_notes(cell, "header").casefold())


def wanted_rows(
    sheets: list[Sheet],
    forms: Sequence[Sequence[str]],
    columns: Mapping[str, str],
    optional: Sequence[str] = ("id",),
) -> tuple[Sheet, Rows]:
    """`forms` are the sets of columns that would do, and `columns` the user's headers for any."""
    named = [name for name in optional if name in columns]
    forms = [list(dict.fromkeys([*form, *named])) for form in forms]
    found = []
    for sheet in sheets:
        for index, row in enumerate(sheet.head):
            keys = list(map(header_key, row))
            headers = _headers(keys, columns)
            for form in forms:
                lacking = [n for n in form if header_key(headers.get(n, n)) not in keys]
                found.append((len(form) - len(lacking), lacking, sheet, index, form, headers))
    whole = [own for own in found if not own[1]]
    if len(titles := list(dict.fromkeys(own[2].title for own in whole))) > 1:
        listed = " and ".join(map(repr, titles))
        raise InputError(f"the sheets {listed} each hold such a table. Keep one.")
    if whole:
        _, _, sheet, index, form, headers = whole[0]
        return sheet, _body(sheet, index, {n: headers.get(n, n) for n in [*optional, *form]})

    setting = "`data.columns`" if "name" in forms[0] else "`--column` or `distraction.columns`"
    nothing = 0, forms[0], Sheet([[]], iter(())), 0
    _, lacking, sheet, index, *_ = max(found, key=lambda own: own[0], default=nothing)
    raise InputError(
        f"no column is called {', '.join(columns.get(n, n) for n in lacking)}. Row {index + 1} "
        f"has: {', '.join(map(clean_text, sheet.head[index]))[:300] or 'nothing'}. The header was "
        f"looked for in the first {HEADER_DEPTH} rows."
        f" Rename a column, or give its header in {setting}."
    )


def _headers(keys: list[str], columns: Mapping[str, str]) -> dict[str, str]:
    """Wikidata's query service calls an item and its name `x` and `xLabel`."""
    pairs = [key for key in keys if key and f"{key}label" in keys]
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
    for number, cells in enumerate(grid[header + 1 :], start=header + 2 - sheet.headless):
        row = {name: cells[i] if i < len(cells) else None for name, i in places.items()}
        if isinstance(cells, Doubtful):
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
        if not all(
            header_key(cell) == wanted[name] for name, cell in row.items()
        ):  # a repeated header
            rows[number] = row
    return rows

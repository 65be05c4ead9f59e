"""Read a file's cells, in rows numbered as in a spreadsheet."""

import csv
import io
import json
import re
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from numlens.errors import InputError
from numlens.limits import MAX_ROWS, check_table_file, check_unpacked_size

# How far down a header may stand, below titles and notes.
HEADER_DEPTH = 200


@dataclass(frozen=True)
class Sheet:
    """A candidate grid: a worksheet, or the text split at one delimiter."""

    head: list[list[Any]]
    rest: Iterator[Sequence[Any]]
    delimiter: str | None = None
    title: str | None = None
    headless: bool = False  # the header is no row of the file

    def rows(self) -> list[Sequence[Any]]:
        rows = [*self.head, *islice(self.rest, MAX_ROWS + 1)]
        if sum(any(cell not in (None, "") for cell in row) for row in rows) > MAX_ROWS:
            raise InputError(f"it has more than {MAX_ROWS:,} rows, the limit for a table.")
        if any(cell not in (None, "") for row in self.rest for cell in row):
            raise InputError(f"it goes on past row {MAX_ROWS:,}, the limit for a table.")
        return rows


def open_sheets(path: Path, *, prose: bool = False) -> list[Sheet]:
    """Return the candidate grids, of which one has the header. Cells of `prose` span lines."""
    check_table_file(path)
    suffix = path.suffix.lower()
    if suffix == ".parquet":
        return [_parquet(path)]
    if suffix == ".xlsx":
        return _workbook(path)
    try:
        text = path.read_bytes().decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"row {line} is not UTF-8. Save the file as 'CSV UTF-8'.") from None
    if suffix in (".json", ".jsonl"):
        return [_json_sheet(_json_array(text) if text.lstrip()[:1] == "[" else _json_lines(text))]
    return [_delimited(text, delimiter, prose) for delimiter in ",;\t|"]


class Unclosed(str):
    """A cell with an unclosed quote, which is an error only if it is used."""


class AmbiguousRow(list[str]):
    """An ambiguous row: a multiline cell, or several rows between stray quotes."""


def _delimited(text: str, delimiter: str, prose: bool) -> Sheet:
    rows = _records(text, delimiter, prose)
    return Sheet(list(islice(rows, HEADER_DEPTH)), rows, delimiter=delimiter)


def _records(text: str, delimiter: str, prose: bool) -> Iterator[list[str]]:
    """Read as CSV, but keep a stray quotation mark from swallowing the rows below it."""

    def unquoted(line: str) -> list[str]:
        return next(csv.reader([line], delimiter=delimiter, quoting=csv.QUOTE_NONE))

    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    lines = io.StringIO(text, newline="")
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    width = 0  # of the last row that stood on one line
    while (start := lines.tell()) < len(text):
        with suppress(csv.Error):
            row = next(reader)
            first, *more = text[start : lines.tell()].strip("\r\n").splitlines() or [""]
            width = width if more else len(row)
            like_rows = more and 1 < width == len(unquoted(first)) == len(unquoted(more[-1]))
            if prose or not like_rows:
                yield row
                continue
            if len(row) == width and delimiter != "\t":  # no cell holds a row of tabs
                yield AmbiguousRow(row)
                continue
        lines.seek(start)
        yield [_unquote(cell) for cell in unquoted(lines.readline())]


def _unquote(cell: str) -> str:
    """Unquote a cell of an invalid CSV line, which may quote only some cells."""
    if not cell.startswith('"'):
        return cell
    if cell.count('"') % 2:
        return Unclosed(cell)
    return cell[1:-1].replace('""', '"') if cell.endswith('"') else cell


def _json_array(text: str) -> list[Any]:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"it is not valid JSON ({error}).") from None


def _json_lines(text: str) -> list[Any]:
    records = []
    for number, line in enumerate(text.split("\n"), start=1):
        try:
            records.append(json.loads(line.strip() or "{}"))
        except (ValueError, RecursionError) as error:
            raise InputError(f"row {number} is not a JSON object ({error}).") from None
    return records


class _Record(Sequence[Any]):
    """A JSON object as a row. It stores no empty cell, as each row may have keys of its own."""

    def __init__(self, record: dict[str, Any], keys: list[str]) -> None:
        self._record, self._keys = record, keys

    def __len__(self) -> int:
        return len(self._keys)

    def __getitem__(self, place: Any) -> Any:
        return self._record.get(self._keys[place])

    def __iter__(self) -> Iterator[Any]:
        """Yield the cells that it has, which is enough to tell whether it is empty."""
        return iter(self._record.values())


def _json_sheet(records: list[Any]) -> Sheet:
    for number, record in enumerate(records, start=1):
        if not isinstance(record, dict):
            raise InputError(f"row {number} is not a JSON object.")
    keys = list(dict.fromkeys(key for record in records for key in record))
    return Sheet([keys], (_Record(record, keys) for record in records), headless=True)


def _parquet(path: Path) -> Sheet:
    import pyarrow
    import pyarrow.parquet as pq

    try:
        meta = pq.read_metadata(path)
        if meta.num_rows > MAX_ROWS:
            raise InputError(f"it has more than {MAX_ROWS:,} rows, the limit for a table.")
        _check_parquet_size(path, meta)
        table = pq.ParquetFile(path).read()
    except (pyarrow.ArrowInvalid, OSError):
        raise InputError("it is not a Parquet file, or it is cut short.") from None
    columns = [column.to_pylist() for column in table.columns]
    return Sheet([table.column_names], map(list, zip(*columns, strict=True)))


def _check_parquet_size(path: Path, meta: Any) -> None:
    """Check a Parquet file's unpacked size, counting every repeat of a value stored once."""
    import pyarrow.parquet as pq

    groups, size = list(map(meta.row_group, range(meta.num_row_groups))), 0
    check_unpacked_size(sum(group.total_byte_size for group in groups))
    for place, column in enumerate(map(meta.schema.column, range(meta.num_columns))):
        chunks = [group.column(place) for group in groups]
        size += sum(chunk.num_values for chunk in chunks) * max(column.length, 1)
        check_unpacked_size(size)
        if column.physical_type == "BYTE_ARRAY":
            # Texts are read as references where they are stored so, and else a few rows at a time.
            is_plain = any("DELTA" in name for chunk in chunks for name in chunk.encodings)
            file = pq.ParquetFile(path, read_dictionary=None if is_plain else [column.path])
            for batch in file.iter_batches(256 if is_plain else MAX_ROWS, columns=[column.path]):
                size += _text_bytes(batch.column(0))
                check_unpacked_size(size)


def _text_bytes(array: Any) -> int:
    import pyarrow as pa
    import pyarrow.compute as pc

    if pa.types.is_dictionary(array.type):
        return pc.sum(pc.binary_length(array.dictionary).take(array.indices)).as_py() or 0
    if pa.types.is_struct(array.type):
        return sum(map(_text_bytes, array.flatten()))
    return _text_bytes(array.values) if pa.types.is_nested(array.type) else array.nbytes


def _workbook(path: Path) -> list[Sheet]:
    from openpyxl import load_workbook

    try:
        with zipfile.ZipFile(path) as archive:
            check_unpacked_size(sum(entry.file_size for entry in archive.infolist()))
        content = path.read_bytes()
        results, formulas = (
            load_workbook(io.BytesIO(content), read_only=True, data_only=computed)
            for computed in (True, False)
        )
    except (zipfile.BadZipFile, KeyError):
        raise InputError("it is not an xlsx workbook, or it has a password.") from None

    def rows(title: str) -> Iterator[list[Any]]:
        for book in (results, formulas):
            book[title].reset_dimensions()  # some programs record a range that is too small
        with closing(results[title].iter_rows()) as cells:
            for row, typed in zip(cells, formulas[title].values, strict=True):
                # A formula that was never calculated has no result, and must not pass as empty.
                yield [
                    source if cell.value is None and cell.data_type == "n" else _as_shown(cell)
                    for cell, source in zip(row, typed, strict=True)
                ]

    grids = {sheet.title: rows(sheet.title) for sheet in results.worksheets}
    return [Sheet(list(islice(grid, HEADER_DEPTH)), grid, title=t) for t, grid in grids.items()]


def _as_shown(cell: Any) -> Any:
    """Return a worksheet's cell as its user sees it."""
    from openpyxl.utils.escape import unescape

    if isinstance(cell.value, str):  # a control character is stored as text such as _x000D_
        return unescape(cell.value).replace("\r\n", "\n").replace("\r", "\n")
    # A per cent sign in quotes or after a backslash is only a label, and scales nothing.
    scaled = "%" in re.sub(r'"[^"]*"|\\.', "", cell.number_format or "")
    if scaled and type(cell.value) in (int, float):
        return float(f"{100 * cell.value:.15g}")
    return cell.value

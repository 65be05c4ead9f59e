"""The files that a reader can save from the page."""

import base64
import gzip
import tempfile
from pathlib import Path

import pandas as pd

from numlens.report.embedding import is_raw
from numlens.store.tables import write_frame

# Of CSV, for a table with a row for each entity or prompt, and for any other.
RAW_BYTES, SUMMARY_BYTES = 1_000_000, 6_000_000


def csv_file(path: Path, table: pd.DataFrame) -> dict[str, str]:
    """Return the table's `packed_file`.

    A table that is too long to mail gives way to a random sample, under a name that says so.
    """
    room, size = RAW_BYTES if is_raw(table) else SUMMARY_BYTES, path.stat().st_size
    if size <= room:
        return packed_file(path.name, path.read_bytes())
    sample = table.sample(max(1, len(table) * room // size), random_state=0).sort_index()
    with tempfile.TemporaryDirectory() as folder:
        write_frame(sampled := Path(folder, f"{path.stem}-sample.csv"), sample)
        return packed_file(sampled.name, sampled.read_bytes())


def pdf_address(path: Path) -> str:
    return "data:application/pdf;base64," + base64.b64encode(path.read_bytes()).decode()


def packed_file(name: str, content: bytes) -> dict[str, str]:
    """Return a file's name, and its bytes gzipped and in base64."""
    zipped = gzip.compress(content, compresslevel=4, mtime=0)
    return {"name": name, "zipped": base64.b64encode(zipped).decode()}

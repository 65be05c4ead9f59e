"""Tables on disk: Parquet between jobs, and CSV for people."""

import csv
import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow.parquet as pq

from numlens.store.formats import VERSIONS, check_version, reading
from numlens.tables import declared_at

# Columns that hold text in any table, however much a cell looks like a number or a missing value.
TEXT = """
    model attribute source target a b examples reason entity_id name answer free_answer kind group
    text reasoning case prompt second_answer unread wording trouble read_by tool_call
""".split()  # noqa: SIM905
# A spreadsheet takes these for formulas unless an apostrophe comes first. Text that has its own
# apostrophes there gets one more, so that reading can always take one off.
FORMULA = re.compile(r"(?='*\s*[-=+@])")


def write_frame(
    path: Path, frame: pd.DataFrame, kind: str = "table", model: Mapping[str, Any] | None = None
) -> None:
    """Save as Parquet, or as a CSV that fits its declaration and holds no spreadsheet formula.

    `model` is the record of the model that gave the rows, which Parquet keeps in `attrs`.
    """
    frame = frame.reset_index(drop=True)
    if path.suffix == ".parquet":
        frame.attrs = {"format": VERSIONS[kind], "kind": kind} | ({"model": model} if model else {})
        frame.to_parquet(path, index=False)
        return
    declared_at(path).check(frame)
    texts = frame.select_dtypes(exclude=["number", "bool"]).map(_guarded)
    # Python quotes a lone carriage return only where rows end in one.
    returns = any("\r" in str(cell) for cell in texts.to_numpy().flat)
    ending = "\r\n" if returns else "\n"
    frame.assign(**texts).to_csv(path, index=False, float_format="%.10g", lineterminator=ending)


def read_frame(path: Path) -> pd.DataFrame:
    """Return what `write_frame` was given, its text exactly as it was."""
    if path.suffix == ".parquet":
        with reading(path):
            frame = pd.read_parquet(path)
        # A table saved again by another program has lost the mark, and is read as it stands.
        check_version(frame.attrs.get("kind", "table"), frame.attrs.get("format", 1), path)
        return frame
    texts = dict.fromkeys(TEXT + declared_at(path).text.split(), str)
    csv.field_size_limit(2**30)
    # The quicker engine would cut a model's answer at a NUL.
    with reading(path):
        frame = pd.read_csv(
            path, keep_default_na=False, na_values=[""], dtype=texts, engine="python"
        )
    for column in frame.select_dtypes(exclude=["number", "bool"]):
        cells = frame[column].fillna("") if column in texts else frame[column]
        frame[column] = cells.map(_unguarded)
    return frame


def frame_version(path: Path) -> int:
    """Return a Parquet file's version without reading its rows."""
    with reading(path):
        marks = (pq.read_schema(path).metadata or {}).get(b"PANDAS_ATTRS", "{}")
    return json.loads(marks).get("format", 1)


def write_frames(paths: Mapping[str, Path], kind: str = "table", /, **frames: pd.DataFrame) -> None:
    """Save each frame at the path of the same name."""
    for name, frame in frames.items():
        write_frame(paths[name], frame, kind)


def _guarded(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and FORMULA.match(cell) else cell


def _unguarded(cell: object) -> object:
    return cell.removeprefix("'") if isinstance(cell, str) and FORMULA.match(cell) else cell

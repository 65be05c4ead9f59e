"""Versioned tables and records on disk."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

FORMAT = 1


def check_format(version: object, path: Path) -> None:
    """Refuse a file whose layout this release cannot know."""
    if version != FORMAT:
        raise ValueError(
            f"{path} has format {version}, and this numlens reads format {FORMAT}. "
            "Upgrade numlens, or delete the file to have it made again."
        )


def write_record(path: Path, record: Mapping[str, Any]) -> None:
    text = json.dumps({"format": FORMAT, **record}, indent=2, ensure_ascii=False)
    path.write_text(text + "\n", encoding="utf-8")


def read_record(path: Path) -> dict[str, Any]:
    record = json.loads(path.read_text(encoding="utf-8"))
    check_format(record.pop("format", None), path)
    return record


def write_frame(path: Path, frame: pd.DataFrame) -> None:
    """Save as Parquet, or as a CSV in which no text is a spreadsheet formula."""
    frame = frame.reset_index(drop=True)
    if path.suffix == ".parquet":
        frame.attrs = {"format": FORMAT}
        frame.to_parquet(path, index=False)
        return
    for column in frame.select_dtypes(exclude=["number", "bool"]):
        frame[column] = frame[column].map(_as_text)
    frame.to_csv(path, index=False, float_format="%.10g")


def read_frame(path: Path) -> pd.DataFrame:
    if path.suffix == ".parquet":
        frame = pd.read_parquet(path)
        # A table saved again by another program has lost the mark, and is read as it stands.
        check_format(frame.attrs.get("format", FORMAT), path)
        return frame
    labels = ["model", "attribute", "source", "target", "a", "b", "name", "entity_id", "answer"]
    return pd.read_csv(
        path, keep_default_na=False, na_values=[""], dtype=dict.fromkeys(labels, str)
    )


def write_frames(paths: Mapping[str, Path], /, **frames: pd.DataFrame) -> None:
    """Save each frame at the path of the same name."""
    for name, frame in frames.items():
        write_frame(paths[name], frame)


def _as_text(cell: object) -> object:
    formula = isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{cell}" if formula else cell

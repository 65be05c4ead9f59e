"""Save and load planned trials: a table, and the vectors that its rows add to states."""

from pathlib import Path

import pandas as pd

from numlens.arrays import Floats
from numlens.store.named_arrays import read_arrays, write_arrays
from numlens.store.tables import read_frame, write_frame

UNEDITED = -1  # in the column `shift`, which otherwise holds a row of the vectors


def write_edits(folder: Path, trials: pd.DataFrame, shifts: Floats) -> None:
    folder.mkdir()
    write_frame(folder / "trials.parquet", trials, "edits")
    write_arrays(folder / "shifts.npz", {"shifts": shifts}, "edits")


def read_edits(folder: Path) -> tuple[pd.DataFrame, Floats]:
    shifts = read_arrays(folder / "shifts.npz", "edits")["shifts"]
    return read_frame(folder / "trials.parquet"), shifts

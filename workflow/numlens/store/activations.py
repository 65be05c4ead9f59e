"""Hidden states on disk: one plain NumPy file per layer, written a pass at a time."""

import os
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import BinaryIO

import numpy as np
import pandas as pd

from numlens.arrays import Floats
from numlens.errors import InputError
from numlens.store.formats import reading
from numlens.store.model_ids import ModelId, marked
from numlens.store.records import read_record
from numlens.store.tables import read_frame

# NumPy parses a header with `ast`, which is not thread-safe before Python 3.11.8.
_OPENING = threading.Lock()


def layer_path(folder: Path, layer: int) -> Path:
    return folder / f"layer_{layer:03d}.npy"


class LayerWriter:
    """Writes each prompt's states to its row of every layer's file, in any order."""

    def __init__(self, files: list[BinaryIO], dtype: np.dtype) -> None:
        self._files, self._dtype, self._start = files, dtype, files[0].tell()

    def write(self, row: int, states: Floats, *, prompt: str) -> None:
        """Write and flush `states`, (layers + 1, hidden), so that they survive a kill."""
        self.write_rows({row: self.narrowed(states, prompt=prompt)})

    def narrowed(self, states: Floats, *, prompt: str) -> Floats:
        with np.errstate(over="ignore"):
            stored = states.astype(self._dtype)
        finite = np.isfinite(stored).all(axis=1)
        if not finite.all():
            raise InputError(
                f"The state at layer {finite.argmin()} of the prompt {prompt!r} is not finite in "
                f"{self._dtype}. Set `activations.dtype` to float32."
            )
        return stored

    def write_rows(self, rows: Mapping[int, Floats]) -> None:
        """Store `narrowed` states, with one write to each file for each run of rows."""
        order = np.array(sorted(rows))
        for run in np.split(order, np.flatnonzero(np.diff(order) > 1) + 1) if rows else ():
            for layer, file in enumerate(self._files):
                block = np.stack([rows[row][layer] for row in run])
                file.seek(self._start + int(run[0]) * block[0].nbytes)
                file.write(block.data)
                file.flush()


@contextmanager
def write_layers(folder: Path, shape: tuple[int, int, int], dtype: str) -> Iterator[LayerWriter]:
    """Create the files for states of shape (prompts, layers + 1, hidden).

    Plain writes, unlike a memory map, keep the process the same size however many prompts come.
    """
    prompts, layers, hidden = shape
    folder.mkdir(parents=True, exist_ok=True)
    header = {"descr": np.dtype(dtype).str, "fortran_order": False, "shape": (prompts, hidden)}
    with ExitStack() as stack:
        files: list[BinaryIO] = [
            stack.enter_context(layer_path(folder, layer).open("wb")) for layer in range(layers)
        ]
        for file in files:
            np.lib.format.write_array_header_1_0(file, header)
        yield LayerWriter(files, np.dtype(dtype))


@contextmanager
def read_rows(folder: Path) -> Iterator[Callable[[int], Floats]]:
    """Yield a reader of one row of every layer. Unlike `np.load`, it takes unfinished files."""
    with ExitStack() as stack:
        paths = (layer_path(folder, n) for n in range(max(1, len(list(folder.glob("layer_*"))))))
        files = [stack.enter_context(path.open("rb")) for path in paths]
        np.lib.format.read_magic(files[0])
        (_, hidden), _, dtype = np.lib.format.read_array_header_1_0(files[0])
        start, size = files[0].tell(), hidden * dtype.itemsize

        def read(row: int) -> Floats:
            parts = (os.pread(file.fileno(), size, start + row * size) for file in files)
            return np.stack([np.frombuffer(part.ljust(size, b"\0"), dtype) for part in parts])

        yield read


class Activations:
    """Saved hidden states: `index` describes the rows, and `meta` the model."""

    def __init__(self, folder: Path | str) -> None:
        self.folder = Path(folder)
        self.meta = read_record(self.folder / "meta.json", "activations")
        self.model_id = ModelId.of(self.meta)
        self.index = read_frame(self.folder / "index.parquet")
        self.layers = range(self.meta["layers"] + 1)

    def with_facts(self, facts: pd.DataFrame) -> pd.DataFrame:
        """Return the facts in use, each beside the `row` that holds its state."""
        keys = ["entity_id", "attribute"]
        used = facts[facts["split"] != "unused"]
        rows = used.merge(self.index[[*keys, "row"]], on=keys, how="left", validate="one_to_one")
        if rows["row"].isna().any():
            raise InputError(f"{self.folder} was made from other facts. Delete it and run again.")
        return rows

    def states(self, layer: int, rows: pd.DataFrame) -> Floats:
        """Return one layer's states, (len(rows), hidden), for the frame's `row` column."""
        return marked(self.layer(layer)[rows["row"].to_numpy()], self.model_id)

    def layer(self, layer: int) -> Floats:
        """Return one whole layer, (prompts, hidden), memory-mapped."""
        with _OPENING, reading(path := layer_path(self.folder, layer)):
            return np.load(path, mmap_mode="r")

"""Hidden states on disk: one plain NumPy file per layer, written a pass at a time."""

import os
import threading
from collections.abc import Iterator, Mapping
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
HALF = np.finfo(np.float16)


def layer_path(folder: Path, layer: int) -> Path:
    return folder / f"layer_{layer:03d}.npy"


class LayerWriter:
    """Writes each prompt's states to its row of every layer's file, in any order.

    In float16, a layer's file turns into float32 at the first state that float16 cannot hold.
    """

    def __init__(self, files: list[BinaryIO], shape: tuple[int, int], dtype: np.dtype) -> None:
        self._files, self._shape, self._dtype = files, shape, dtype
        self._dtypes = [dtype] * len(files)
        for file in files:
            _write_header(file, shape, dtype)
        self._start = files[0].tell()

    def write(self, row: int, states: Floats, *, prompt: str) -> None:
        """Write and flush `states`, (layers + 1, hidden), so that they survive a kill."""
        self.write_rows({row: self.rounded(states, prompt=prompt)})

    def rounded(self, states: Floats, *, prompt: str) -> Floats:
        """Return the states in float32, as they will be read back."""
        states = states.astype(np.float32)
        largest = np.abs(states).max(axis=1)
        if not np.isfinite(largest).all():
            layer = np.isfinite(largest).argmin()
            raise InputError(f"The state at layer {layer} of the prompt {prompt!r} is not finite.")
        if self._dtype == np.float16:
            fits = (largest >= HALF.smallest_normal) & (largest <= HALF.max)
            states[fits] = states[fits].astype(np.float16)
        return states

    def write_rows(self, rows: Mapping[int, Floats]) -> None:
        """Store `rounded` states, with one write to each file for each run of rows."""
        order = np.array(sorted(rows))
        for run in np.split(order, np.flatnonzero(np.diff(order) > 1) + 1) if rows else ():
            for layer, file in enumerate(self._files):
                block = self._as_stored(layer, np.stack([rows[row][layer] for row in run]))
                file.seek(self._start + int(run[0]) * block[0].nbytes)
                file.write(block.data)
                file.flush()

    def _as_stored(self, layer: int, block: Floats) -> Floats:
        if self._dtypes[layer] == block.dtype:
            return block
        with np.errstate(over="ignore"):
            if np.array_equal(narrow := block.astype(np.float16), block):
                return narrow
        # In place, as the cache holds a link to the same file.
        file, self._dtypes[layer] = self._files[layer], block.dtype
        file.seek(self._start)
        earlier = np.frombuffer(file.read(), np.float16).astype(block.dtype)
        _write_header(file, self._shape, block.dtype)
        file.write(earlier.data)
        return block


@contextmanager
def write_layers(folder: Path, shape: tuple[int, int, int], dtype: str) -> Iterator[LayerWriter]:
    """Create the files for states of shape (prompts, layers + 1, hidden).

    Plain writes, unlike a memory map, keep the process the same size however many prompts come.
    """
    prompts, layers, hidden = shape
    folder.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        files: list[BinaryIO] = [
            stack.enter_context(layer_path(folder, layer).open("w+b")) for layer in range(layers)
        ]
        yield LayerWriter(files, (prompts, hidden), np.dtype(dtype))


def _write_header(file: BinaryIO, shape: tuple[int, int], dtype: np.dtype) -> None:
    file.seek(0)
    header = {"descr": dtype.str, "fortran_order": False, "shape": shape}
    np.lib.format.write_array_header_1_0(file, header)


class RowReader:
    """Reads one row of every layer, in float32. Unlike `np.load`, it takes unfinished files."""

    def __init__(self, files: list[BinaryIO]) -> None:
        self._files, self._dtypes = files, list[np.dtype]()
        for file in files:
            np.lib.format.read_magic(file)
            (_, self._hidden), _, dtype = np.lib.format.read_array_header_1_0(file)
            self._dtypes.append(dtype)
        self._start = files[0].tell()
        self.storage = min(self._dtypes, key=lambda dtype: dtype.itemsize).name

    def __call__(self, row: int) -> Floats:
        layers = []
        for file, dtype in zip(self._files, self._dtypes, strict=True):
            size = self._hidden * dtype.itemsize
            part = os.pread(file.fileno(), size, self._start + row * size)
            layers.append(np.frombuffer(part.ljust(size, b"\0"), dtype))
        return np.stack(layers, dtype=np.float32)


@contextmanager
def read_rows(folder: Path) -> Iterator[RowReader]:
    with ExitStack() as stack:
        paths = (layer_path(folder, n) for n in range(max(1, len(list(folder.glob("layer_*"))))))
        yield RowReader([stack.enter_context(path.open("rb")) for path in paths])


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
        """Return one layer's float32 states, (len(rows), hidden), for the frame's `row` column."""
        saved = self.layer(layer)[rows["row"].to_numpy()]
        return marked(saved.astype(np.float32, copy=False), self.model_id)

    def layer(self, layer: int) -> Floats:
        """Return one whole layer, (prompts, hidden), memory-mapped in its stored dtype."""
        with _OPENING, reading(path := layer_path(self.folder, layer)):
            return np.load(path, mmap_mode="r")

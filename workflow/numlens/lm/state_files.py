"""Capture hidden states into a folder of layer files, reusing those that earlier jobs stored."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from numlens.lm.cache import CachedModel, places_by_key
from numlens.lm.interface import Capture, Request, in_order
from numlens.store import shared_states


@dataclass(frozen=True)
class StateFiles:
    """Where the states go, a row for each text."""

    folder: Path
    texts: Sequence[str]
    layers: int  # counting layer 0
    hidden: int
    dtype: str


def capture_to_files(
    model: CachedModel,
    captures: Sequence[Capture],
    files: StateFiles,
    beside: Sequence[Request[Any]] = (),
) -> list[Any]:
    """Save the states, and return the replies to requests that share the same passes."""
    keys = [model.key(capture, files.dtype) for capture in captures]
    if model.folder and shared_states.restore_from_cache(
        model.folder, keys, files.folder, files.layers
    ):
        return in_order(model.run(beside, "Prompts"))
    pending, earlier, others = places_by_key(keys), model.shards("states-*"), []
    shape = len(keys), files.layers, files.hidden
    with shared_states.keeping(model.folder, keys, files.folder, shape, files.dtype) as keeper:
        for shard in earlier:
            for key, states in shared_states.stored(shard, pending):
                for row in pending.pop(key):
                    keeper.add(row, states, prompt=files.texts[row])
        keeper.flush()
        missing = sorted(row for rows in pending.values() for row in rows)
        for batch in model.run([*(captures[row] for row in missing), *beside], "Prompts"):
            for place, reply in batch:
                if place < len(missing):
                    keeper.add(missing[place], reply.states, prompt=files.texts[missing[place]])
                else:
                    others.append((place - len(missing), reply))
            keeper.flush()
    for shard in earlier:
        shared_states.retire(shard, set(keys))
    return in_order([others])

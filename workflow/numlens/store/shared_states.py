"""Hidden states in the reply cache. A shard's layer files are hard links to one study's.

So the states are stored once, and outlive the study's folder and a killed job's. A second study
gets a copy, or overwriting one study's file would change the other's too. The cache itself is
safe from that, as each row has a checksum.
"""

import logging
import shutil
import zlib
from collections.abc import Container, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from tokenize import TokenError

from numlens.arrays import Floats
from numlens.store.activations import LayerWriter, layer_path, read_rows, write_layers
from numlens.store.digests import digest
from numlens.store.replies import Append, appending, mark_used, new_shard, records

logger = logging.getLogger(__name__)

BLOCK_BYTES = 2**29  # over all layers


@dataclass
class CachingWriter:
    """Buffers rows to write adjacent ones in one block, then logs each in the cache."""

    writer: LayerWriter
    keys: Sequence[str]
    append: Append | None
    waiting: dict[int, Floats] = field(default_factory=dict)

    def add(self, row: int, states: Floats, *, prompt: str) -> None:
        self.waiting[row] = self.writer.rounded(states, prompt=prompt)
        if len(self.waiting) * states.nbytes >= BLOCK_BYTES:
            self.flush()

    def flush(self) -> None:
        self.writer.write_rows(self.waiting)
        for row, states in self.waiting.items():
            if self.append:
                self.append(self.keys[row], {"row": row, "checksum": zlib.crc32(states.tobytes())})
        self.waiting.clear()


def stored(shard: Path, keys: Container[str] | None = None) -> Iterator[tuple[str, Floats]]:
    """Yield (key, states) for the keys whose checksum matches."""
    with suppress(OSError, ValueError, TokenError), read_rows(shard) as read:
        for key, record in records(shard, keys):
            states = read(record["row"])
            if zlib.crc32(states.data) == record["checksum"]:
                yield key, states


def restore_from_cache(cache: Path, keys: Sequence[str], folder: Path, layers: int) -> bool:
    """Fill the folder from a shard with exactly these rows, if there is one."""
    for shard in cache.glob(f"{_kind(keys)}.*"):
        if sum(1 for _ in stored(shard)) == len(keys) and _take(shard, folder, layers):
            mark_used(shard)
            return True
    return False


def _take(shard: Path, folder: Path, layers: int) -> bool:
    """Link each layer that no study holds, and copy the others."""
    if not _link(shard, folder, layers):
        return False
    for layer in range(layers):
        path = layer_path(folder, layer)
        if path.stat().st_nlink > 2:  # counted after linking, as two studies may come at once
            copy = shutil.copyfile(path, path.with_suffix(".copy"))
            copy.replace(path)
    return True


@contextmanager
def keeping(
    cache: Path | None, keys: Sequence[str], folder: Path, shape: tuple[int, int, int], dtype: str
) -> Iterator[CachingWriter]:
    """Yield a writer of the folder's rows that also caches them."""
    shard = new_shard(cache or folder, _kind(keys))
    with write_layers(folder, shape, dtype) as writer, appending(shard) as append:
        linked = cache is not None and _link(folder, shard, shape[1])
        if cache and not linked:
            logger.warning("States are not cached, as %s takes no link to %s.", cache, folder)

        keeper = CachingWriter(writer, keys, append if linked else None)
        yield keeper
        keeper.flush()


def retire(shard: Path, copied: Container[str]) -> None:
    """Compact a shard that no study links to, if most rows are `copied` to a newer one."""
    with suppress(OSError):  # another job may be doing the same
        listed = {key for key, _ in records(shard)}
        rest = sorted(key for key in listed if key not in copied)
        held = any(path.stat().st_nlink > 1 for path in shard.glob("layer_*"))
        if held or 2 * len(rest) > len(listed):
            return
        if first := next(stored(shard, set(rest)), None):
            rows, scratch = {key: row for row, key in enumerate(rest)}, shard / "rest"
            layers, hidden = first[1].shape
            shape = len(rest), layers, hidden
            with (
                read_rows(shard) as read,
                keeping(shard.parent, rest, scratch, shape, read.storage) as keep,
            ):
                for key, states in stored(shard, rows):
                    keep.add(rows.pop(key), states, prompt=key)
        shutil.rmtree(shard)


def _kind(keys: Sequence[str]) -> str:
    return f"states-{digest(keys)[:32]}"


def _link(source: Path, target: Path, layers: int) -> bool:
    try:
        target.mkdir(parents=True, exist_ok=True)
        for layer in range(layers):
            layer_path(target, layer).hardlink_to(layer_path(source, layer))
    except OSError:
        # Links that were made must not be written through.
        for path in target.glob("layer_*"):
            path.unlink()
        return False
    return True

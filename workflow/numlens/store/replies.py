"""The reply cache's files: shards that one job appends to, and that any number can read.

A shard is a folder with a log. Each line is a key, a checksum and JSON, so a torn line costs
only itself. Nothing is locked or rewritten, which is safe on NFS.
"""

import json
import os
import shutil
import uuid
import zlib
from collections.abc import Callable, Container, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

from numlens.store.formats import VERSIONS

CACHE = Path("results/.cache")  # beside the studies, to share hard links
LOG = "replies.log"
KEY_LENGTH = 32

Record = dict[str, Any]
Append = Callable[[str, Record], None]


def model_folder(cache: Path, identity: str) -> Path:
    return cache / f"replies-{VERSIONS['replies']}" / identity


def new_shard(folder: Path, kind: str) -> Path:
    return folder / f"{kind}.{uuid.uuid4().hex}"


@contextmanager
def appending(shard: Path) -> Iterator[Append]:
    """Yield a writer that appends and flushes each record."""
    with ExitStack() as stack:
        logs: list[BinaryIO] = []

        def append(key: str, record: Record) -> None:
            if not logs:  # a job that computes nothing leaves no shard
                shard.mkdir(parents=True, exist_ok=True)
                logs.append(stack.enter_context((shard / LOG).open("ab")))
            body = json.dumps(record, separators=(",", ":")).encode()
            logs[0].write(b"%s %08x %s\n" % (key.encode(), zlib.crc32(key.encode() + body), body))
            logs[0].flush()

        yield append


def records(shard: Path, keys: Container[str] | None = None) -> Iterator[tuple[str, Record]]:
    """Yield the intact records with these keys, line by line. The shard may vanish meanwhile."""
    with suppress(OSError), (shard / LOG).open("rb") as log:
        for line in log:
            key = line[:KEY_LENGTH].decode("latin-1")
            if keys is None or key in keys:
                check, _, body = line[KEY_LENGTH + 1 : -1].partition(b" ")
                if check == b"%08x" % zlib.crc32(line[:KEY_LENGTH] + body):
                    yield key, json.loads(body)


def mark_used(shard: Path) -> None:
    with suppress(OSError):  # it may be another user's
        os.utime(shard / LOG)


def _freeable_bytes(shard: Path) -> int:
    """Return what deleting the shard would free. States that a study holds too do not count."""
    with suppress(OSError):
        return sum(s.st_blocks * 512 for s in map(Path.stat, shard.iterdir()) if s.st_nlink == 1)
    return 0


def size(cache: Path) -> int:
    return sum(map(_freeable_bytes, _shards(cache)))


def trim(cache: Path, limit: float) -> None:
    """Evict the least recently used shards, down to `limit` bytes."""
    total = 0
    for shard in sorted(_shards(cache), key=_last_used, reverse=True):
        total += _freeable_bytes(shard)
        if total > limit:
            shutil.rmtree(shard, ignore_errors=True)


def _shards(cache: Path) -> list[Path]:
    return [path for path in cache.glob("replies-*/*/*") if path.is_dir()]


def _last_used(shard: Path) -> float:
    with suppress(OSError):
        return (shard / LOG).stat().st_mtime
    return 0

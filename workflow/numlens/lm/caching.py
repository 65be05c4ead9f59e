"""Answer from the reply cache, and have the model compute only the rest."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

import numpy as np

from numlens.arrays import Floats
from numlens.lm.identity import request_key
from numlens.lm.requests import Reply, Request
from numlens.store import replies, shared_states
from numlens.store.replies import Record

Compute = Callable[[Sequence[Request]], Iterator[Reply]]
PLAIN_FIELDS = [f.name for f in fields(Reply) if f.name not in ("row", "states", "logits", "more")]


@dataclass(frozen=True)
class Capture:
    """Where the states of a call's first requests go, one for each text."""

    folder: Path
    texts: Sequence[str]
    shape: tuple[int, int]  # (layers + 1, hidden)
    storage: str


class Asking:
    """One call's requests. Those still `pending` are rows by key."""

    def __init__(
        self,
        cache: Path | None,
        requests: Sequence[Request],
        stop: Callable[[str], bool],
        capture: Capture | None = None,
    ) -> None:
        self._cache, self._requests, self._capture = cache, requests, capture
        storage = capture.storage if capture else None
        self._keys = [request_key(request, stop, storage) for request in requests]
        self._state_keys = self._keys[: len(capture.texts)] if capture else []
        self.pending: dict[str, list[int]] = {}
        for row, key in enumerate(self._keys):
            self.pending.setdefault(key, []).append(row)

    def missing(self) -> list[Request]:
        return [self._requests[rows[0]] for rows in self.pending.values()]

    def answer(self, compute: Compute) -> Iterator[Reply]:
        """Yield a reply to each request whose states are not to be saved, in no order."""
        capture = self._capture
        if capture is None or self.link_states():
            yield from self.cached_answers()
            yield from self._computed(compute)
            return
        shards, shape = self._state_shards(), (len(capture.texts), *capture.shape)
        with shared_states.keeping(
            self._cache, self._state_keys, capture.folder, shape, capture.storage
        ) as keep:
            for reply in self._cached_states(shards):
                keep.add(reply.row, reply.states, _record(reply), prompt=capture.texts[reply.row])
            keep.flush()
            yield from self.cached_answers()
            for reply in self._computed(compute):
                if reply.row < len(capture.texts):
                    keep.add(
                        reply.row, reply.states, _record(reply), prompt=capture.texts[reply.row]
                    )
                else:
                    yield reply
                if not reply.more:
                    keep.flush()
        copied = set(self._state_keys)
        for shard in shards:
            shared_states.retire(shard, copied)

    def link_states(self) -> bool:
        """Fill the capture's folder with whole files, if the cache has the very same rows."""
        if not (self._cache and self._capture):
            return False
        place = self._capture.folder, self._capture.shape[0]
        if linked := shared_states.take_whole(self._cache, self._state_keys, *place):
            for key in self._state_keys:
                self.pending.pop(key, None)
        return linked

    def skip_cached_states(self) -> None:
        """Take the cache's word for which states it has, without reading them."""
        for shard in self._state_shards():
            for key, _ in replies.records(shard, self.pending):
                del self.pending[key]

    def _cached_states(self, shards: Sequence[Path]) -> Iterator[Reply]:
        for shard in shards:
            for key, record, states in shared_states.stored(shard, self.pending):
                yield from (_reply(row, record, states) for row in self.pending.pop(key))

    def cached_answers(self) -> Iterator[Reply]:
        for shard in sorted(self._cache.glob("answers.*")) if self._cache else ():
            before = len(self.pending)
            for key, record in replies.records(shard, self.pending) if before else ():
                yield from (_reply(row, record) for row in self.pending.pop(key))
            if len(self.pending) < before:
                replies.mark_used(shard)

    def _computed(self, compute: Compute) -> Iterator[Reply]:
        keys = list(self.pending)
        with replies.appending(replies.new_shard(self._cache or Path(), "answers")) as append:
            for reply in compute(self.missing()) if keys else ():
                key = keys[reply.row]
                if self._cache and reply.states is None:
                    append(key, _record(reply))
                *copies, last = self.pending.pop(key)
                yield from (replace(reply, row=row, more=True) for row in copies)
                yield replace(reply, row=last)

    def _state_shards(self) -> list[Path]:
        return shared_states.state_shards(self._cache) if self._cache else []


def _record(reply: Reply) -> Record:
    record: dict[str, Any] = {name: getattr(reply, name) for name in PLAIN_FIELDS}
    record["logits"] = None if reply.logits is None else reply.logits.tolist()
    return {name: value for name, value in record.items() if value or type(value) is float}


def _reply(row: int, record: Record, states: Floats | None = None) -> Reply:
    logits = np.array(record["logits"], np.float32) if "logits" in record else None
    return Reply(row, states, logits, **{n: record[n] for n in PLAIN_FIELDS if n in record})

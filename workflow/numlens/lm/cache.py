"""The reply cache, as a wrapper round a local model: it computes only what no earlier job has."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from numlens.lm.interface import Batch, Capture, Request, TextModel
from numlens.lm.interventions import each
from numlens.store import replies, shared_states

Pending = dict[str, list[int]]  # the places of the requests that have no reply yet, by their key


@dataclass(frozen=True)
class StateFiles:
    """Where the states of a call's first requests go, one for each text."""

    folder: Path
    texts: Sequence[str]
    layers: int  # counting layer 0
    hidden: int
    dtype: str


@dataclass(frozen=True)
class CachedModel:
    model: TextModel
    folder: Path | None  # this model's part of the cache. With None, only repeats are saved
    code: Mapping[str, str] = field(default_factory=dict)  # as `EngineCode.by_request`

    @property
    def has_template(self) -> bool:
        return self.model.has_template

    def run(
        self, requests: Sequence[Request[Any]], label: str = "", files: StateFiles | None = None
    ) -> Iterator[Batch]:
        """As the model's own. With `files`, the first requests' states are saved, not yielded."""
        keys = request_keys(requests, files, self.code)
        pending = _by_key(keys)
        state_keys = keys[: len(files.texts)] if files else []
        if files and not self._take_saved_files(files, state_keys, pending):
            yield from self._run_and_save(requests, label, files, state_keys, pending)
            return
        yield self._cached(requests, pending)
        yield from self._computed(requests, label, pending)

    def missing(self, requests: Sequence[Request[Any]], files: StateFiles | None) -> list[int]:
        """Return the places of the distinct requests that the model would have to compute."""
        pending = _by_key(request_keys(requests, files, self.code))
        for shard in self._shards("answers.*") + (self._shards("states-*") if files else []):
            for key, _ in replies.records(shard, pending):
                del pending[key]
        return [places[0] for places in pending.values()]

    def _take_saved_files(self, files: StateFiles, keys: list[str], pending: Pending) -> bool:
        taken = self.folder and shared_states.take_whole(
            self.folder, keys, files.folder, files.layers
        )
        for key in keys if taken else ():
            pending.pop(key, None)
        return bool(taken)

    def _run_and_save(
        self,
        requests: Sequence[Request[Any]],
        label: str,
        files: StateFiles,
        keys: list[str],
        pending: Pending,
    ) -> Iterator[Batch]:
        earlier, shape = self._shards("states-*"), (len(keys), files.layers, files.hidden)
        with shared_states.keeping(self.folder, keys, files.folder, shape, files.dtype) as keeper:
            for shard in earlier:
                for key, states in shared_states.stored(shard, pending):
                    for place in pending.pop(key):
                        keeper.add(place, states, prompt=files.texts[place])
            keeper.flush()
            yield self._cached(requests, pending)
            for batch in self._computed(requests, label, pending):
                for place, reply in batch:
                    if place < len(keys):
                        keeper.add(place, reply.states, prompt=files.texts[place])
                keeper.flush()
                yield [(place, reply) for place, reply in batch if place >= len(keys)]
        for shard in earlier:
            shared_states.retire(shard, set(keys))

    def _cached(self, requests: Sequence[Request[Any]], pending: Pending) -> Batch:
        batch: Batch = []
        for shard in self._shards("answers.*"):
            count = len(batch)
            for key, record in replies.records(shard, pending) if pending else ():
                batch += [(n, requests[n].reply_type(**record)) for n in pending.pop(key)]
            if len(batch) > count:
                replies.mark_used(shard)
        return batch

    def _computed(
        self, requests: Sequence[Request[Any]], label: str, pending: Pending
    ) -> Iterator[Batch]:
        keys = list(pending)
        distinct = [requests[places[0]] for places in pending.values()]
        with replies.appending(replies.new_shard(self.folder or Path(), "answers")) as append:
            for batch in self.model.run(distinct, label) if distinct else ():
                for number, reply in batch:
                    if self.folder and not isinstance(distinct[number], Capture):  # it has files
                        append(keys[number], asdict(reply))
                yield [(place, reply) for n, reply in batch for place in pending.pop(keys[n])]

    def _shards(self, pattern: str) -> list[Path]:
        return sorted(self.folder.glob(pattern)) if self.folder else []


def request_keys(
    requests: Sequence[Request[Any]],
    files: StateFiles | None = None,
    code: Mapping[str, str] | None = None,
) -> list[str]:
    """Return a digest of all that decides each reply of one model, and of nothing else."""
    keys = []
    for request in requests:
        fields = [getattr(v, "__name__", v) for k, v in vars(request).items() if k != "edits"]
        stored_as = files.dtype if files and isinstance(request, Capture) else None
        kind = type(request).__name__
        key = hashlib.sha256(repr((kind, (code or {}).get(kind), fields, stored_as)).encode())
        for part in (part for edit in each(request.edits) for part in edit.identity()):
            key.update(part if isinstance(part, bytes) else f" {part} ".encode())
        keys.append(key.hexdigest()[: replies.KEY_LENGTH])
    return keys


def _by_key(keys: Sequence[str]) -> Pending:
    places: Pending = {}
    for place, key in enumerate(keys):
        places.setdefault(key, []).append(place)
    return places

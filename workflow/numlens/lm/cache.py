"""The reply cache, as a wrapper round a local model: it computes only what no earlier job has."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from numlens.lm.interface import Batch, Capture, Request, WhiteBoxModel
from numlens.lm.interventions import each
from numlens.store import replies

Pending = dict[str, list[int]]  # the places of the requests that have no reply yet, by their key


@dataclass(frozen=True)
class CachedModel(WhiteBoxModel):
    """Keeps every reply but states, which `state_files.py` shares between studies."""

    model: WhiteBoxModel
    folder: Path | None  # this model's part of the cache. With None, only repeats are saved
    code: Mapping[str, str] = field(default_factory=dict)  # as `EngineCode.by_request`

    @property
    def has_template(self) -> bool:
        return self.model.has_template

    def run(self, requests: Sequence[Request[Any]], label: str = "") -> Iterator[Batch]:
        pending = places_by_key([self.key(request) for request in requests])
        yield self._cached(requests, pending)
        yield from self._computed(requests, label, pending)

    def key(self, request: Request[Any], stored_as: str | None = None) -> str:
        """Return a digest of all that decides a reply of this model, and of nothing else."""
        fields = [getattr(v, "__name__", v) for k, v in vars(request).items() if k != "edits"]
        kind = type(request).__name__
        key = hashlib.sha256(repr((kind, self.code.get(kind), fields, stored_as)).encode())
        for part in (part for edit in each(request.edits) for part in edit.identity()):
            key.update(part if isinstance(part, bytes) else f" {part} ".encode())
        return key.hexdigest()[: replies.KEY_LENGTH]

    def shards(self, pattern: str) -> list[Path]:
        return sorted(self.folder.glob(pattern)) if self.folder else []

    def _cached(self, requests: Sequence[Request[Any]], pending: Pending) -> Batch:
        batch: Batch = []
        for shard in self.shards("answers.*"):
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


def places_by_key(keys: Sequence[str]) -> Pending:
    places: Pending = {}
    for place, key in enumerate(keys):
        places.setdefault(key, []).append(place)
    return places

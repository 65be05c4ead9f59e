"""Append-only log of a server's replies. They cannot be reproduced, so none is deleted.

Interchangeable replies form a *series*, which has a folder: those under a revision
that the user states, or else those of one run and of the runs that resume it.
"""

from collections.abc import Container, Iterator
from dataclasses import dataclass
from json import dumps
from pathlib import Path
from typing import Any, NamedTuple

from numlens.lm.served.completions import Body, Completion
from numlens.store import replies
from numlens.store.digests import digest
from numlens.store.formats import VERSIONS, check_version

ASIDE = "aside"  # the `repeat` of a check of the server, or of a try that was cut or broken off


class Exchange(NamedTuple):
    body: Body
    repeat: int | str  # another value sends the request again
    completion: Completion
    is_copy: bool = False  # of another study's, and so not paid for here

    def record(self) -> replies.Record:
        fields = {"request": self.body, "repeat": self.repeat, **self.completion._asdict()}
        return {"format": VERSIONS["served"], **fields, "is_copy": self.is_copy}


def request_key(body: Body, repeat: int | str) -> str:
    """Return a request's cache key. It covers no code, so it holds across releases."""
    return digest([dumps([body, repeat], sort_keys=True)])[: replies.KEY_LENGTH]


def read_shard(shard: Path, keys: Container[str] | None = None) -> Iterator[tuple[str, Exchange]]:
    for key, saved in replies.records(shard, keys):
        check_version("served", saved["format"], shard)
        completion = Completion(saved["choice"], saved["usage"], saved["sampled"])
        yield key, Exchange(saved["request"], saved["repeat"], completion, saved["is_copy"])


@dataclass(frozen=True)
class Series:
    folder: Path

    def exchanges(self, keys: Container[str] | None = None) -> Iterator[tuple[str, Exchange]]:
        for shard in sorted(self.folder.glob("job.*")):
            yield from read_shard(shard, keys)

    def appending(self) -> Any:
        return replies.appending(replies.new_shard(self.folder, "job"))

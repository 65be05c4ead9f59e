"""Count a job's requests and tokens for `numlens plan`, with no weights and no server."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from numlens.lm.cache import StateFiles, request_keys
from numlens.lm.interface import Batch, Generate, Request
from numlens.lm.settings import Load, Tally

# The tokens of a reply that is not there yet: a number, a chat's few sentences, and the longest.
SHORT_REPLY, CHAT_REPLY, LONG_REPLY = 6, 70, 256


class Uncomputed(Exception):
    """A job has asked for a reply that is not in the cache, so its rehearsal ends here."""


@dataclass(frozen=True)
class CountingModel:
    """Adds each call to a tally, and lets the job go on only while the cache has its replies."""

    model: Any  # a `CachedModel` or a `ServedModel`, which know what they have no reply to
    prompt_load: Callable[[Sequence[Request[Any]]], Load]
    tally: Tally

    @property
    def has_template(self) -> bool:
        return self.model.has_template

    def run(
        self, requests: Sequence[Request[Any]], label: str = "", files: StateFiles | None = None
    ) -> Iterator[Batch]:
        distinct = list(dict(zip(request_keys(requests, files), requests, strict=True)).values())
        missing = [requests[place] for place in self.model.missing(requests, files)]
        load = self._load(distinct)
        self.tally.requests += len(requests)
        self.tally.tokens += load.tokens
        if files:
            width = np.dtype(files.dtype).itemsize
            self.tally.state_bytes += len(files.texts) * files.layers * files.hidden * width
        if missing:
            whole = len(missing) == len(distinct)
            self.tally.missing = load if whole else min(load, self._load(missing))
            self.tally.guesses_lengths |= any(isinstance(request, Generate) for request in missing)
            raise Uncomputed
        if files and not self.tally.needs_states:  # spare their copy
            files.folder.mkdir(exist_ok=True)
            skipped = len(files.texts)
            for batch in self.model.run(requests[skipped:]):
                yield [(skipped + place, reply) for place, reply in batch]
        else:
            yield from self.model.run(requests, files=files)

    def _load(self, requests: Sequence[Request[Any]]) -> Load:
        prompts = self.prompt_load(requests)
        generations = [request for request in requests if isinstance(request, Generate)]
        # A reply's first token comes with its prompt.
        replied = sum(_reply_length(request, CHAT_REPLY) - 1 for request in generations)
        return prompts._replace(
            tokens=prompts.tokens + replied,
            attended=prompts.attended + replied * prompts.prompt_length,
            steps=max((_reply_length(r, LONG_REPLY) for r in generations), default=0),
        )


def _reply_length(request: Generate, in_a_chat: int) -> int:
    rambles = request.shorten and not request.digits
    return min(request.max_tokens, in_a_chat if rambles else SHORT_REPLY)

"""`TextModel` for an OpenAI-compatible server, or a function that stands for one."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, nullcontext
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from numlens.conversations import FAILED, REFUSED, Conversation
from numlens.errors import InputError
from numlens.limits import MAX_REPLY
from numlens.lm.interface import Batch, Generate, Text, TextModel
from numlens.lm.progress import progress_bar
from numlens.lm.served import usage
from numlens.lm.served.client import Client
from numlens.lm.served.completions import ENDED, FILTERED, Body, Completion
from numlens.lm.served.dialect import LIMITS
from numlens.lm.served.reply_log import ASIDE, Exchange, Series, request_key
from numlens.lm.served.series import series_folder
from numlens.lm.settings import Placement
from numlens.paths import REPLIES
from numlens.store.replies import Append


@dataclass
class ServedModel(TextModel):
    """A model behind a server. It does not support numeric decoding.

    Each reply is added to its `series`, if it has one. A request that has a reply there, or in one
    of the `shared` series, is not sent. `overlay` is laid over each body, where None removes a key.
    """

    name: str
    endpoint: str
    concurrency: int = 8
    series: Series | None = None
    shared: Sequence[Series] = ()
    overlay: Body = field(default_factory=dict)
    computed_tokens: int = 0  # as the server counts them
    _checks: dict[str, usage.PromptCheck] = field(default_factory=dict)  # by route

    @property
    def has_template(self) -> bool:
        return True

    @classmethod
    def pinned(cls, pin: dict[str, Any], placement: Placement) -> "ServedModel":
        """Open a study's model. Under a stated revision, sibling studies share replies."""
        replies = Path(str(placement.replies))
        siblings = set(replies.parents[1].glob(f"*/{REPLIES}")) - {replies}
        others = sorted(siblings) if pin["stated"] and placement.cache else []
        own, *shared = (Series(series_folder(folder, pin)) for folder in (replies, *others))
        return cls(
            pin["source"],
            pin["endpoint"],
            placement.concurrency,
            own,
            shared,
            pin.get("request", {}),
        )

    def __str__(self) -> str:
        return f"{self.name} at {self.endpoint}"

    @property
    def meta(self) -> dict[str, Any]:
        return {"source": self.name, "endpoint": self.endpoint}

    def run(self, requests: Sequence[Generate], label: str = "") -> Iterator[Batch]:
        """Yield the saved replies, and then each new one as it comes, once it is saved."""
        pending = self._by_key(requests)

        def answering(key: str, completion: Completion | None) -> Batch:
            return [(place, as_text(completion, requests[place])) for place in pending.pop(key)]

        with self.series.appending() if self.series else nullcontext(lambda *_: None) as append:
            for series in filter(None, [self.series, *self.shared]):
                for key, exchange in series.exchanges(pending):
                    if series is not self.series:  # that study may be deleted
                        append(key, exchange._replace(is_copy=True).record())
                    self._client.answered = exchange.body
                    yield answering(key, exchange.completion)
            asked = {key: requests[places[0]] for key, places in pending.items()}
            with progress_bar(label, len(asked)) as bar:
                try:
                    for key, completion in self._send(asked, append):
                        bar.update()
                        yield answering(key, completion)
                finally:
                    for body, unused in self._client.aside:
                        append(request_key(body, ASIDE), Exchange(body, ASIDE, unused).record())
                    self._client.aside.clear()

    @cached_property
    def _client(self) -> Client:
        return Client(self.endpoint, self.concurrency, self.overlay.keys())

    def _send(
        self, asked: dict[str, Generate], append: Append
    ) -> Iterator[tuple[str, Completion | None]]:
        """Yield each key's reply, once it is saved."""
        bodies = {key: self._body(request) for key, request in asked.items()}
        for route in ("messages", "prompt"):
            if not (keys := [key for key, body in bodies.items() if route in body]):
                continue
            # The longest goes first, as it is the one that a server would cut.
            longest = max(keys, key=lambda key: usage.prompt_length(bodies[key]))
            keys.sort(key=lambda key: key != longest)
            with closing(self._client.send([bodies[key] for key in keys])) as replies:
                for place, completion in replies:
                    key = keys[place]
                    if completion and self._counts(route, bodies[key], completion):
                        append(key, Exchange(bodies[key], asked[key].repeat, completion).record())
                        self.computed_tokens += completion.tokens("total")
                    yield key, completion

    def _counts(self, route: str, body: Body, completion: Completion) -> bool:
        """Say whether a reply may be reused. Stop if it is to another prompt than was sent."""
        check = self._checks.setdefault(route, usage.PromptCheck())
        fault = check.fault(body, completion.tokens("prompt"), self._client.prompt_tokens)
        if fault or completion.is_broken_off:
            self._client.aside.append((body, completion))
        if fault:
            del self._checks[route]
            raise InputError(f"{self}: {fault}")
        return not completion.is_broken_off

    def _by_key(self, requests: Sequence[Generate]) -> dict[str, list[int]]:
        places: dict[str, list[int]] = {}
        for place, request in enumerate(requests):
            places.setdefault(request_key(self._body(request), request.repeat), []).append(place)
        return places

    def _body(self, request: Generate) -> Body:
        body: Body = {"model": self.name, "temperature": 0}
        if not any(key in self.overlay for key in LIMITS):
            body["max_tokens"] = request.max_tokens
        if isinstance(request.prompt, Conversation):
            body["messages"] = [turn.as_dict() for turn in request.prompt]
        else:
            body["prompt"] = request.prompt
        return {key: value for key, value in (body | self.overlay).items() if value is not None}


def as_text(completion: Completion | None, request: Generate) -> Text:
    """Convert a completion to `Text`. None stands for a failed request."""
    if completion is None:
        return Text("", finished=False, fault=FAILED)
    return replace(_as_text(completion, request.ended), sampled=completion.sampled)


def _as_text(completion: Completion, ended: Callable[[str], bool]) -> Text:
    text, message, reason = completion.text, completion.message, completion.reason
    if message.get("refusal") or reason.startswith(FILTERED):
        return Text("", finished=True, fault=REFUSED)
    if completion.is_broken_off:
        return Text(text[:MAX_REPLY], finished=False, fault=FAILED)
    calls = (
        (call.get("function") or {}).get("arguments") for call in message.get("tool_calls") or ()
    )
    if arguments := next(calls, None):
        call = arguments if isinstance(arguments, str) else json.dumps(arguments)
        return Text(text[:MAX_REPLY], finished=reason in ENDED, tool_call=call)
    if not text.strip():
        return Text(text, finished=reason in ENDED, reasoning=completion.reasoning[:MAX_REPLY])
    # Truncate where a local model would have been stopped.
    for boundary in re.finditer(r"\n|[.!?] |:", text[:MAX_REPLY]):
        if ended(text[: boundary.end()]):
            return Text(text[: boundary.end()], finished=True)
    return Text(text[:MAX_REPLY], finished=reason in ENDED and len(text) <= MAX_REPLY)

"""`TextModel` for an OpenAI-compatible server."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from numlens.conversations import FAILED, REFUSED, Conversation
from numlens.limits import MAX_REPLY
from numlens.lm.interface import Batch, Generate, Text, TextModel
from numlens.lm.progress import progress_bar
from numlens.lm.served.client import Body, Client, Completion
from numlens.lm.served.reply_log import Exchange, Series, request_key
from numlens.lm.served.series import series_folder
from numlens.lm.settings import Placement
from numlens.paths import REPLIES

# The only trusted values of `finish_reason`.
ENDED = ("stop", "eos", "eos_token", "end_turn", "stop_sequence", "tool_calls", "function_call")
TOO_LONG = ("length", "max_tokens", "model_length")


@dataclass
class ServedModel(TextModel):
    """A model behind a server. It does not support numeric decoding.

    Each reply is added to its `series`, if it has one. A request that has a reply there, or in one
    of the `shared` series, is not sent.
    """

    name: str
    endpoint: str
    concurrency: int = 8
    series: Series | None = None
    shared: Sequence[Series] = ()
    computed_tokens: int = 0  # as the server counts them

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
        return cls(pin["source"], pin["endpoint"], placement.concurrency, own, shared)

    def __str__(self) -> str:
        return f"{self.name} at {self.endpoint}"

    @property
    def meta(self) -> dict[str, Any]:
        return {"source": self.name, "endpoint": self.endpoint}

    def run(self, requests: Sequence[Generate], label: str = "") -> Iterator[Batch]:
        """Yield the saved replies, and then each new one as it comes, once it is saved."""
        pending, client = self._by_key(requests), Client(self.endpoint, self.concurrency)

        def answering(key: str, completion: Completion | None) -> Batch:
            return [(place, as_text(completion, requests[place])) for place in pending.pop(key)]

        with self.series.appending() if self.series else nullcontext(lambda *_: None) as append:
            for series in filter(None, [self.series, *self.shared]):
                for key, exchange in series.exchanges(pending):
                    if series is not self.series:  # that study may be deleted
                        append(key, exchange.record())
                    client.answered = exchange.body
                    yield answering(key, exchange.completion)
            keys, asked = list(pending), [requests[places[0]] for places in pending.values()]
            bodies = list(map(self._body, asked))
            with progress_bar(label, len(bodies)) as bar:
                for n, completion in client.send(bodies) if bodies else ():
                    if completion:
                        append(keys[n], Exchange(bodies[n], asked[n].repeat, completion).record())
                        self.computed_tokens += completion.usage.get("total_tokens") or 0
                    bar.update()
                    yield answering(keys[n], completion)

    def _by_key(self, requests: Sequence[Generate]) -> dict[str, list[int]]:
        places: dict[str, list[int]] = {}
        for place, request in enumerate(requests):
            places.setdefault(request_key(self._body(request), request.repeat), []).append(place)
        return places

    def _body(self, request: Generate) -> Body:
        body = {"model": self.name, "max_tokens": request.max_tokens, "temperature": 0}
        if isinstance(request.prompt, Conversation):
            return body | {"messages": [turn.as_dict() for turn in request.prompt]}
        return body | {"prompt": request.prompt}


def as_text(completion: Completion | None, request: Generate) -> Text:
    """Convert a completion to `Text`. None stands for a failed request."""
    if completion is None:
        return Text("", finished=False, fault=FAILED)
    text, message = completion.text, completion.choice.get("message") or {}
    reason = str(completion.choice.get("finish_reason")).lower()
    if message.get("refusal") or reason.startswith("content_filter"):
        return Text("", finished=True, fault=REFUSED)
    if reason not in ENDED + TOO_LONG:  # such as abort or error, which leave half a reply
        return Text(text[:MAX_REPLY], finished=False, fault=FAILED)
    calls = (
        (call.get("function") or {}).get("arguments") for call in message.get("tool_calls") or ()
    )
    if arguments := next(calls, None):
        call = arguments if isinstance(arguments, str) else json.dumps(arguments)
        return Text(text[:MAX_REPLY], finished=reason in ENDED, tool_call=call)
    # Truncate where a local model would have been stopped.
    for boundary in re.finditer(r"\n|[.!?] |:", text[:MAX_REPLY]):
        if request.ended(text[: boundary.end()]):
            return Text(text[: boundary.end()], finished=True)
    return Text(text[:MAX_REPLY], finished=reason in ENDED and len(text) <= MAX_REPLY)

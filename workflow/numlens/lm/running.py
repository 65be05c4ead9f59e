"""Open a study's model the same way for every job."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from itertools import chain, repeat
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from numlens.answers.endings import line_ended, number_ended
from numlens.lm.caching import Asking, Capture
from numlens.lm.checkpoint import Checkpoint, Deferred
from numlens.lm.positions import probing_request
from numlens.lm.requests import Reply, Request
from numlens.lm.settings import ModelSettings, Placement, Reading
from numlens.lm.tokens import Encoded, Encoder

if TYPE_CHECKING:
    from numlens.lm.model import LanguageModel

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Running:
    model: "LanguageModel"
    chat: bool
    meta: dict[str, Any]
    cache: Path | None = None  # this model's part of the reply cache

    def to_read(self, text: str, *, start_token: bool = False) -> Encoded:
        """Encode a prompt whose last token is the text's own."""
        encoder = self.model.encoder
        return encoder.to_read(text, chat=self.chat, start_token=start_token, literal=True)

    def to_probe(
        self, prompt: Any, reading: Reading | None, *, start_token: bool = False
    ) -> Request:
        """Ask for the state of a row with `text` and, given a `reading`, `attribute` and `name`."""
        encoded = self.to_read(prompt.text, start_token=start_token)
        if reading is None:
            return Request(encoded.tokens, capture=True)
        question = reading.questions[prompt.attribute]
        return probing_request(encoded, prompt.text, question, prompt.name, reading.position)

    def to_answer(self, text: str) -> Encoded:
        """Encode a prompt that ends where the model's answer begins. It supplies any space."""
        encoder, text = self.model.encoder, text.rstrip(" ")
        return encoder.chat(text) if self.chat else encoder.plain(text, literal=True)

    def questions(
        self, texts: Iterable[str], new_tokens: int, digits: Iterable[int] = ()
    ) -> list[Request]:
        """`digits` holds the most for each text under numeric decoding, and 0 for free decoding."""
        return [
            Request(self.to_answer(text).tokens, new_tokens=new_tokens, digits=int(most))
            for text, most in zip(texts, chain(digits, repeat(0)), strict=False)
        ]

    def ask(self, requests: Sequence[Request], label: str) -> dict[str, list[Any]]:
        """Return `answers` to the requests, in their order."""
        return self.answers(self.replies(requests, label))

    def replies(
        self, requests: Sequence[Request], label: str, capture: Capture | None = None
    ) -> list[Reply]:
        """Return the replies in order, from the cache where it can. Saved states are left out."""
        stop = ending(requests)
        asking = Asking(self.cache, requests, stop, capture)
        found = asking.answer(lambda rest: self.model.run(rest, stop=stop, label=label))
        return sorted(found, key=lambda reply: reply.row)

    def follow_up(
        self, requests: Sequence[Request], earlier: Sequence[Reply], label: str
    ) -> list[Reply]:
        """Return `replies` to requests that were each made from one of the `earlier` ones."""
        return self.replies(requests, label)

    def answers(
        self, replies: Sequence[Reply], stop: Callable[[str], bool] | None = None
    ) -> dict[str, list[Any]]:
        """Return the columns `answer` and `finished`, which is false if the tokens ran out.

        Numeric decoding adds `mass`, `forced` and `capped`, as a `Reply` has them.
        """
        numeric = any(reply.mass is not None for reply in replies)
        stop = stop or (number_ended if numeric else line_ended)
        return {
            "answer": [self.model.encoder.decode(reply.tokens) for reply in replies],
            "finished": [r.capped or self.model.finished(r.tokens, stop) for r in replies],
            **{
                key: [getattr(r, key) for r in replies]
                for key in ("mass", "forced", "capped")
                if numeric
            },
        }

    def check_freely(
        self, answers: dict[str, list[Any]], requests: Sequence[Request], rows: Iterable[int]
    ) -> None:
        """Add `free_answer` and `free_finished` for these rows of numerically decoded answers."""
        if "mass" not in answers:
            return
        # An answer that was not forced, and got to the end of its line, is the free one already.
        free = {row: (answers["answer"][row], True) for row in rows}
        again = [
            row for row, (text, _) in free.items() if answers["forced"][row] or not line_ended(text)
        ]
        asked = self.ask([replace(requests[row], digits=0) for row in again], "Free decoding")
        free |= dict(zip(again, zip(asked["answer"], asked["finished"], strict=True), strict=True))
        for place, key in enumerate(("free_answer", "free_finished")):
            answers[key] = [
                free[row][place] if row in free else None for row in range(len(requests))
            ]


def ending(requests: Sequence[Request]) -> Callable[[str], bool]:
    """Return the test of whether an answer to one of these requests is over."""
    if own := next((request.until for request in requests if request.until), None):
        return own
    return number_ended if any(request.digits for request in requests) else line_ended


StandIn = Callable[[Checkpoint], Running]
_STAND_IN: ContextVar[StandIn | None] = ContextVar("stand-in", default=None)


@contextmanager
def standing_in(stand_in: StandIn) -> Iterator[None]:
    """Give the jobs in this block another `Running`, which counts or shares their requests."""
    token = _STAND_IN.set(stand_in)
    try:
        yield
    finally:
        _STAND_IN.reset(token)


@contextmanager
def run_model(
    pin: Path, settings: ModelSettings, placement: Placement, adapter: Path | None = None
) -> Iterator[Running]:
    """The weights are loaded at the first request that the cache cannot answer."""
    with ExitStack() as held:
        checkpoint = Checkpoint(pin, settings, placement, held, adapter)
        if stand_in := _STAND_IN.get():
            yield stand_in(checkpoint)
        else:
            model = cast("LanguageModel", Deferred(checkpoint))
            yield Running(model, settings.chat, checkpoint.meta, checkpoint.cache)
        logger.info("Computed %d tokens", checkpoint.computed_tokens())


def encoder_of(pin: Path, settings: ModelSettings, placement: Placement) -> Encoder:
    """Return the model's tokenizer, without loading its weights."""
    with ExitStack() as held:
        return Checkpoint(pin, settings, placement, held).encoder

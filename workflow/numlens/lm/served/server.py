"""A model that a server runs, asked through the `openai` package."""

import logging
import os
import re
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

from numlens.conversations import FAILED, REFUSED, Conversation
from numlens.errors import InputError
from numlens.limits import MAX_REPLY
from numlens.lm.interface import Batch, Generate, Text
from numlens.lm.progress import progress_bar
from numlens.lm.settings import KEY, Load, Placement
from numlens.paths import RUN_REPLIES
from numlens.store.digests import digest
from numlens.store.replies import KEY_LENGTH, model_folder

logger = logging.getLogger(__name__)

RETRIES, TIMEOUT_SECONDS = 3, 300
# The package waits at most two minutes, and soon gives up. A rate limit deserves more patience.
RATE_LIMIT_ROUNDS, LONGEST_WAIT = 5, 900
FAILURES_AT_THE_START, LOST_CONNECTIONS = 10, 25  # in a row, after which the job stops
CHARACTERS_A_TOKEN = 4  # for a plan, which has no tokenizer
SHORTEST_SECRET = 8  # characters. A key such as "1234" may well be a part of an honest answer


class _Failure(Exception):
    """A request that got no reply. `lasting` is whether the next one would fare no better."""

    def __init__(self, cause: str, *, lasting: bool, unreachable: bool = False) -> None:
        super().__init__(cause)
        self.lasting, self.unreachable = lasting, unreachable


@dataclass
class ServedModel:
    """A `TextModel`. It has no way to make a reply begin with a number."""

    name: str
    endpoint: str
    revision: str = ""
    concurrency: int = 8
    cache: Path | None = None
    computed_tokens: int = 0  # as the server counts them
    has_template = True
    _has_answered = False
    _failures_in_a_row = 0

    @classmethod
    def pinned(cls, pin: dict[str, Any], path: Path, placement: Placement) -> "ServedModel":
        """Open a study's model. A name can hide new weights tomorrow, so replies are shared with
        other runs only under a revision that the user states."""
        parts = pin["endpoint"], pin["source"], pin["revision"], placement.engine
        root = placement.cache if pin["stated"] else None
        cache = model_folder(
            Path(root or path.parents[1] / RUN_REPLIES), digest(parts)[:KEY_LENGTH]
        )
        return cls(pin["source"], pin["endpoint"], pin["revision"], placement.concurrency, cache)

    def __str__(self) -> str:
        return f"{self.name} at {self.endpoint}"

    @property
    def meta(self) -> dict[str, Any]:
        return {"source": self.name, "endpoint": self.endpoint}

    def prompt_load(self, requests: Sequence[Any]) -> Load:
        texts = (r.prompt if isinstance(r.prompt, str) else r.prompt.as_text() for r in requests)
        return Load(sum(map(len, texts)) // CHARACTERS_A_TOKEN)

    def run(self, requests: Sequence[Generate], label: str = "") -> Iterator[Batch]:
        """Yield each reply as it comes. The first request goes alone, to show a wrong setting."""
        left = iter(enumerate(requests))
        sent: dict[Future[Text], int] = {}
        with (
            progress_bar(label, len(requests)) as bar,
            ThreadPoolExecutor(self.concurrency) as pool,
        ):
            while True:
                room = (self.concurrency if self._has_answered else 1) - len(sent)
                sent |= {pool.submit(self._ask, request): n for n, request in islice(left, room)}
                if not sent:
                    return
                for done in wait(sent, return_when=FIRST_COMPLETED).done:
                    try:
                        reply = self._outcome(done)
                    except InputError:  # what is already paid for is kept
                        yield [(n, f.result()) for f, n in sent.items() if not f.exception()]
                        raise
                    bar.update()
                    yield [(sent.pop(done), reply)]

    def _outcome(self, done: Future[Text]) -> Text:
        """Return a reply or a counted failure, or stop the job if no request can succeed."""
        try:
            reply = done.result()
        except _Failure as failure:
            self._failures_in_a_row += 1
            cause = str(failure)
            logger.info("A request failed: %s", cause)
            if self._has_answered:
                hopeless = failure.unreachable and self._failures_in_a_row >= LOST_CONNECTIONS
            else:
                hopeless = failure.unreachable or self._failures_in_a_row >= FAILURES_AT_THE_START
            if failure.lasting or hopeless:
                raise InputError(f"{self}: {cause}") from None
            return Text("", finished=False, fault=FAILED)
        self._has_answered, self._failures_in_a_row = True, 0
        return reply

    def _ask(self, request: Generate) -> Text:
        import openai

        for rounds_left in reversed(range(RATE_LIMIT_ROUNDS)):
            try:
                return self._reply(request)
            except openai.APIStatusError as error:
                pause = error.response.headers.get("retry-after", "1")
                patient = (
                    error.status_code == 429 and pause.isdecimal() and int(pause) <= LONGEST_WAIT
                )
                if not (patient and rounds_left):
                    raise self._refusal(error, request) from None
                time.sleep(int(pause))
            except openai.APIConnectionError as error:
                cause = error.__cause__ or error
                refused = type(cause).__name__.startswith(("Connect", "Unsupported", "Local"))
                advice = " Check `--endpoint`, and that the server runs." if refused else ""
                raise _Failure(
                    f"no reply ({_without_key(str(cause))}).{advice}",
                    lasting=False,
                    unreachable=refused,
                ) from None
            except (ValueError, TypeError, AttributeError, IndexError, openai.APIError):
                advice = "its reply is no completion. An endpoint's address usually ends in /v1."
                raise _Failure(advice, lasting=not self._has_answered) from None
        raise AssertionError("The last round returns or raises.")

    def _reply(self, request: Generate) -> Text:
        options = {"model": self.name, "max_tokens": request.max_tokens, "temperature": 0}
        if isinstance(request.prompt, Conversation):
            turns = [turn.as_dict() for turn in request.prompt]
            response = self._client.chat.completions.create(messages=turns, **options)
            message = response.choices[0].message
            text, refused = message.content, bool(getattr(message, "refusal", None))
        else:
            response = self._client.completions.create(prompt=request.prompt, **options)
            text, refused = response.choices[0].text, False
        self.computed_tokens += getattr(response.usage, "total_tokens", 0) or 0
        reason = response.choices[0].finish_reason
        if refused or reason == "content_filter":
            return Text("", finished=True, fault=REFUSED)
        text = _without_key(text or "", SHORTEST_SECRET)
        # A local model would have been stopped where its reply was over.
        for boundary in re.finditer(r"\n|[.!?] |:", text[:MAX_REPLY]):
            if request.ended(text[: boundary.end()]):
                return Text(text[: boundary.end()], finished=True)
        return Text(text[:MAX_REPLY], finished=reason != "length" and len(text) <= MAX_REPLY)

    def _refusal(self, error: Any, request: Generate) -> _Failure:
        status, said = error.status_code, " ".join(_without_key(error.response.text).split())[:300]
        if status in (401, 403):
            advice = f"Check {KEY}." if os.environ.get(KEY) else f"Set {KEY}."
        elif status in (404, 405):
            advice = "Check the model's name, and that the address ends as the server's does (/v1)."
            if not isinstance(request.prompt, Conversation):
                advice += " If it serves only chats, give `--chat`, or `chat: true` in its entry."
        elif 300 <= status < 400:
            target = _without_key(error.response.headers.get("location", "another address"))
            advice = (
                f"It redirects to {target}, where numlens sends neither key nor prompts unasked."
            )
        else:
            # Once it has answered, a bad request is one prompt's fault, such as its length.
            lasting = status in (400, 422) and not self._has_answered
            return _Failure(f"HTTP {status}: {said}", lasting=lasting)
        return _Failure(f"HTTP {status}: {said} {advice}", lasting=True)

    @cached_property
    def _client(self) -> Any:
        import openai

        key = os.environ.get(KEY, "").strip()
        if not (key.isascii() and key.isprintable()):
            raise _Failure(f"{KEY} holds a character that no key has.", lasting=True)
        # None of the settings for OpenAI's own service may reach another one.
        theirs = [name for name in os.environ if name.startswith("OPENAI_")]
        hidden = {name: os.environ.pop(name) for name in theirs}
        try:
            return openai.OpenAI(
                base_url=self.endpoint,
                api_key=key or "none",
                max_retries=RETRIES,
                timeout=TIMEOUT_SECONDS,
                http_client=openai.DefaultHttpxClient(follow_redirects=False),
            )
        finally:
            os.environ.update(hidden)


def _without_key(text: str, shortest: int = 1) -> str:
    """A server may repeat the key that it was sent, and what it says is saved."""
    key = os.environ.get(KEY, "").strip()
    return text.replace(key, KEY) if len(key) >= shortest else text

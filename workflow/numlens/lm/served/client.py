"""HTTP client with retries, which tells fatal errors from failures of a single request."""

import json
import logging
import os
import re
from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass
from itertools import count, islice
from typing import Any, NamedTuple

import anyio
import httpx2
from anyio.from_thread import start_blocking_portal

from numlens.errors import InputError
from numlens.lm.settings import KEY
from numlens.network import bypass_proxy_for_loopback

logger = logging.getLogger(__name__)

TIMEOUT_SECONDS, CONNECT_SECONDS = 300, 10  # for a whole reply, however it trickles in
RETRIES, RATE_LIMIT_RETRIES = 3, 8
FIRST_PAUSE, LONGEST_PAUSE = 0.5, 900  # seconds. It doubles, unless the server sends Retry-After
SHORTEST_SECRET = 8  # characters. A key such as "1234" may well be a part of an honest answer
NO_CREDIT = re.compile(r"insufficient_quota|credit balance|insufficient (?:credit|balance)", re.I)

Body = dict[str, Any]  # of a request: a chat's has `messages`, and a completion's a `prompt`


class Completion(NamedTuple):
    """A server's raw reply, with the API key redacted."""

    choice: dict[str, Any]
    usage: dict[str, Any]

    @property
    def text(self) -> str:
        message = self.choice.get("message")
        return (message.get("content") if message else self.choice.get("text")) or ""


@dataclass
class _Failure(Exception):
    cause: str
    retries: int = 0  # the most to attempt
    pause: float | None = None  # the server's Retry-After
    fatal: bool = False  # whether it is known not to be specific to this request


@dataclass
class Client:
    """Sends requests concurrently. `answered` is one known to succeed, as a health check."""

    endpoint: str
    concurrency: int
    answered: Body | None = None
    _stopping = False

    def send(self, bodies: Sequence[Body]) -> Iterator[tuple[int, Completion | None]]:
        """Yield each request's index and reply as it comes, or None if it alone fails.

        A fault of the server or the account raises an InputError, once the replies that are paid
        for have been yielded. The first request goes alone, to show a wrong setting.
        """
        left, sent = iter(enumerate(bodies)), dict[Future[Completion | None], int]()
        errors, window, self._stopping = list[BaseException](), 1, False
        with (
            start_blocking_portal() as portal,
            portal.wrap_async_context_manager(self._connect()) as http,
        ):
            while True:
                for place, body in islice(left, 0 if errors else window - len(sent)):
                    sent[portal.start_task_soon(self._ask, http, body, bodies[-1])] = place
                if not sent:
                    break
                for done in wait(sent, return_when=FIRST_COMPLETED).done:
                    place, window = sent.pop(done), self.concurrency
                    if error := done.exception():
                        errors.append(error)
                        self._stopping = True
                    else:
                        yield place, done.result()
        for error in errors[:1]:
            if not isinstance(error, _Failure):
                raise error
            raise InputError(
                f"{bodies[0]['model']} at {self.endpoint}: {error.cause}\nThe replies so far are "
                "kept, and the same command goes on from there."
            )

    async def _ask(self, http: Any, body: Body, other: Body) -> Completion | None:
        """Send a request. Return None only if it fails before and after another succeeds."""
        try:
            return await self._retrying(http, body)
        except _Failure as failure:
            if failure.fatal or self._stopping or (self.answered or other) is body:
                raise
            try:
                await self._retrying(http, self.answered or other)
            except _Failure:
                raise failure from None
        try:
            return await self._post(http, body)
        except _Failure as failure:
            if failure.fatal:
                raise
            logger.info("A request failed: %s", failure.cause)
            return None

    async def _retrying(self, http: Any, body: Body) -> Completion:
        for retry in count():
            try:
                return await self._post(http, body)
            except _Failure as failure:
                pause = FIRST_PAUSE * 2**retry if failure.pause is None else failure.pause
                if retry >= failure.retries or pause > LONGEST_PAUSE or self._stopping:
                    raise
                await anyio.sleep(pause)
        raise AssertionError("The loop returns or raises.")

    async def _post(self, http: Any, body: Body) -> Completion:
        route = "chat/completions" if "messages" in body else "completions"
        try:
            with anyio.fail_after(TIMEOUT_SECONDS):
                response = await http.post(route, json=body)
        except TimeoutError:
            raise _Failure(f"no whole reply in {TIMEOUT_SECONDS} seconds.") from None
        except (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.ProxyError) as error:
            advice = "Check `--endpoint`, and that the server runs."
            raise _Failure(f"no reply ({_brief(error)}). {advice}", RETRIES, fatal=True) from None
        except httpx2.HTTPError as error:
            raise _Failure(f"no reply ({_brief(error)}).", RETRIES) from None
        if not response.is_success:
            raise _http_failure(response, body)
        completion = _completion(response)
        self.answered = body
        return completion

    def _connect(self) -> Any:
        key = os.environ.get(KEY, "").strip()
        if not (key.isascii() and key.isprintable()):
            raise InputError(f"{KEY} holds a character that no key has.")
        bypass_proxy_for_loopback(self.endpoint)
        return httpx2.AsyncClient(
            base_url=self.endpoint,
            headers={"Authorization": f"Bearer {key or 'none'}"},
            timeout=httpx2.Timeout(None, connect=CONNECT_SECONDS),
            limits=httpx2.Limits(max_connections=None),
        )


def _completion(response: Any) -> Completion:
    try:
        reply = response.json()
        choice = json.loads(without_key(json.dumps(reply["choices"][0]), SHORTEST_SECRET))
        completion = Completion(choice, dict(reply.get("usage") or {}))
        if not isinstance(completion.text, str):
            raise TypeError
    except (ValueError, TypeError, LookupError, AttributeError):
        raise _Failure(
            f"its reply is no completion ({_brief(response.text)}). An endpoint's address usually "
            "ends in /v1."
        ) from None
    return completion


def _http_failure(response: Any, body: Body) -> _Failure:
    status = response.status_code
    said = f"HTTP {status}: {_brief(response.text)}"
    if status == 402 or NO_CREDIT.search(response.text):
        advice = "The account has no credit left."
    elif status in (401, 403):
        advice = f"Check {KEY}." if os.environ.get(KEY) else f"Set {KEY}."
    elif status in (404, 405):
        advice = "Check the model's name, and that the address ends as the server's does (/v1)."
        if "prompt" in body:
            advice += " If it serves only chats, give `--chat`, or `chat: true` in its entry."
    elif 300 <= status < 400:
        target = _brief(response.headers.get("location", "another address"))
        advice = f"It redirects to {target}, where numlens sends neither key nor prompts unasked."
    else:
        retry_after = re.fullmatch(r"\d+(\.\d*)?", response.headers.get("retry-after", ""))
        pause = float(retry_after[0]) if retry_after else None
        transient = status >= 500 or status in (408, 409)
        if status == 429:
            return _Failure(said, RATE_LIMIT_RETRIES, pause, fatal=True)
        return _Failure(said, RETRIES if transient else 0, pause)
    return _Failure(f"{said} {advice}", fatal=True)


def _brief(said: object) -> str:
    return " ".join(without_key(str(said)).split())[:300] or type(said).__name__


def without_key(text: str, shortest: int = 1) -> str:
    """Redact the API key from a server's text, also if JSON-, HTML- or URL-escaped."""
    key = os.environ.get(KEY, "").strip()
    if len(key) < shortest:
        return text

    def spellings(character: str) -> str:
        code = ord(character)
        coded = rf"\\{{1,8}}u00{code:02x}|%(?:25)?{code:02x}|&#0*{code};|&#x0*{code:x};"
        plain = character if character.isalnum() else rf"\\{{0,8}}{re.escape(character)}"
        return f"(?:{plain}|(?i:{coded}))"

    return re.sub("".join(map(spellings, key)), KEY, text)

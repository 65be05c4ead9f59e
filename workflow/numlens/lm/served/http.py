"""Send a request to a server that speaks the OpenAI protocol, and tell why one fails."""

import json
import logging
import os
import re
from collections.abc import AsyncIterator, Callable, Collection
from contextlib import asynccontextmanager, suppress
from typing import Any
from urllib.parse import urlsplit

import anyio
import httpx2

from numlens.lm.served import secrets
from numlens.lm.served.completions import Body, Completion, Failure
from numlens.lm.served.dialect import FIRST_ROOM, Dialect
from numlens.lm.settings import HEADERS, KEY
from numlens.network import bypass_proxy_for_loopback

logger = logging.getLogger(__name__)

CONNECT_SECONDS = 10
RETRIES, RATE_LIMIT_RETRIES = 3, 8
NO_CREDIT = re.compile(r"insufficient_quota|credit balance|insufficient (?:credit|balance)", re.I)
MODERATED = re.compile(r"content_filter|content_policy|moderation|flagged", re.I)


class Server:
    """A server's routes. It learns their dialect, and hands each cut-off try to `set_aside`."""

    def __init__(
        self,
        endpoint: str,
        set_keys: Collection[str],
        set_aside: Callable[[Body, Completion], None],
    ) -> None:
        self._address, self._dialect = urlsplit(endpoint), Dialect(set_keys)
        self._set_aside = set_aside

    @asynccontextmanager
    async def connected(self) -> AsyncIterator[None]:
        bypass_proxy_for_loopback(self._address.geturl())
        async with httpx2.AsyncClient(
            headers=secrets.headers(),
            timeout=httpx2.Timeout(None, connect=CONNECT_SECONDS),
            limits=httpx2.Limits(max_connections=None),
        ) as self._http:
            yield

    async def post(self, body: Body, seconds: float) -> Completion:
        """Return the completion. A change of dialect is kept only once the server accepts it."""
        dialect = self._dialect
        while True:
            sent = dialect.applied(body)
            try:
                with anyio.fail_after(seconds * (1 + dialect.room / FIRST_ROOM)):
                    completion = await self._post(sent)
            except Failure as failure:
                if (changed := dialect.after_rejection(failure.rejection)).applied(body) == sent:
                    raise
            else:
                if (changed := dialect.after_reply(completion)).room == dialect.room:
                    self._learn_from(changed)
                    return completion._replace(sampled=sent.get("temperature") != 0)
                self._set_aside(sent, completion)
            dialect = changed

    def _learn_from(self, dialect: Dialect) -> None:
        if dialect.drops_temperature and not self._dialect.drops_temperature:
            logger.warning("The server rejects a temperature of 0, so its replies are sampled.")
        self._dialect = self._dialect.learning_from(dialect)

    async def _post(self, body: Body) -> Completion:
        # Services often give their address with the route at its end.
        base = re.sub("(/chat)?/completions$", "", self._address.path.rstrip("/"))
        route = "chat/completions" if "messages" in body else "completions"
        try:
            address = self._address._replace(path=f"{base}/{route}").geturl()
            response = await self._http.post(address, json=body)
        except (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.ProxyError) as error:
            advice = "Check `--endpoint`, and that the server runs."
            raise Failure(f"no reply ({_brief(error)}). {advice}", RETRIES, fatal=True) from None
        except httpx2.HTTPError as error:
            raise Failure(f"no reply ({_brief(error)}).", RETRIES) from None
        if (status := _status(response)) >= 300:
            raise _failure(status, response, body)
        return _completion(response)


def _status(response: Any) -> int:
    """Return the HTTP status or, for an error inside a 200, the status that it gives or 500."""
    with suppress(ValueError, TypeError, LookupError, AttributeError):
        reply = response.json()
        if response.is_success and (error := reply.get("error") or reply["choices"][0]["error"]):
            code = str(error.get("code")) if isinstance(error, dict) else ""
            return int(code) if re.fullmatch(r"[45]\d\d", code) else 500
    return response.status_code


def _completion(response: Any) -> Completion:
    try:
        reply = response.json()
        choice = json.loads(secrets.redacted_reply(json.dumps(reply["choices"][0])))
        completion = Completion(choice, dict(reply.get("usage") or {}))
        if not isinstance(completion.text, str):
            raise TypeError
    except (ValueError, TypeError, LookupError, AttributeError):
        raise Failure(
            f"its reply is no completion ({_brief(response.text)}). An endpoint's address usually "
            "ends in /v1."
        ) from None
    return completion


def _failure(status: int, response: Any, body: Body) -> Failure:
    what = "an error inside a reply" if response.is_success else f"HTTP {status}"
    said = f"{what}: {_brief(response.text)}"
    if status in (400, 403) and MODERATED.search(_error_words(response)):
        return Failure(said, forbidden=True)
    if status == 402 or NO_CREDIT.search(_error_words(response)):
        advice = "The account has no credit left."
    elif status in (401, 403):
        given = " and ".join(name for name in (KEY, HEADERS) if os.environ.get(name))
        advice = f"Check {given}." if given else f"Set {KEY}."
        if status == 403:  # which a gateway may also say of one prompt
            return Failure(f"{said} {advice}", forbidden=True)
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
        if status == 429:
            return Failure(said, RATE_LIMIT_RETRIES, pause, fatal=True)
        if status >= 500 or status in (408, 409):
            return Failure(said, RETRIES, pause)
        return Failure(said, rejection=response.text)
    return Failure(f"{said} {advice}", fatal=True)


def _error_words(response: Any) -> str:
    """Return what an error says of itself, less any part of the request that it quotes."""
    try:
        error = response.json()
    except ValueError:
        return response.text
    error = error.get("error", error) if isinstance(error, dict) else error
    if not isinstance(error, dict):
        return str(error)
    parts = map(error.get, ("code", "type", "message", "detail"))
    return " ".join(part for part in parts if isinstance(part, str))


def _brief(said: object) -> str:
    return " ".join(secrets.redacted_error(str(said)).split())[:300] or type(said).__name__

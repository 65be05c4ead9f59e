"""A SPARQL client with retries, backoff and error classification."""

import email.utils
import http.client
import json
import logging
import os
import tempfile
import time
import urllib.error
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import SPARQLWrapper
from filelock import FileLock
from SPARQLWrapper import SPARQLExceptions

from numlens import __version__
from numlens.errors import InputError
from numlens.network import bypass_proxy_for_loopback

logger = logging.getLogger(__name__)

DEFAULT_WAIT = 60  # when throttled with no Retry-After
LONGEST_WAIT = 3600
TIMEOUT_WORDS: tuple[str, ...] = ("timeoutexception", "timed out", "_timeout", "query timeout")
# A query that runs out of memory is as much too large as one that runs out of time.
TIMEOUT_WORDS += ("outofmemory", "out of memory", "memorymanager", "tried to allocate")

Bindings = list[dict[str, Any]]


class QueryTimeout(Exception):
    """The query was too expensive, and a smaller one may succeed."""


@dataclass
class _Fault(Exception):
    """A retryable failure. A `hidden_timeout` counts as a timeout if it recurs."""

    cause: str
    wait: float | None = None
    hidden_timeout: bool = False


@dataclass(frozen=True)
class Client:
    endpoint: str
    contact: str | None
    timeout: int = 75
    retries: int = 5
    sleep: Callable[[float], None] = time.sleep

    def select(self, query: str) -> Bindings:
        """Return a whole, valid result. Raises QueryTimeout, or InputError on giving up."""
        if not self.contact:
            raise InputError(
                "Wikidata asks who is crawling. Set `wikidata.contact` or NUMLENS_CONTACT."
            )
        # Held through the waits too, so that no other job asks while this one is told not to.
        with FileLock(Path(tempfile.gettempdir()) / f"numlens-sparql-{os.getuid()}.lock"):
            for attempt in range(self.retries + 1):
                try:
                    return self._request(query)
                except _Fault as caught:
                    fault = caught
                if fault.hidden_timeout and attempt >= min(1, self.retries):
                    raise QueryTimeout(fault.cause)
                wait = max(min(2**attempt, DEFAULT_WAIT), fault.wait or 0)
                if attempt == self.retries or wait > LONGEST_WAIT:
                    break
                logger.info("%s: %s. Trying again in %.0f s", self.endpoint, fault.cause, wait)
                self.sleep(wait)
        asked = f" It asks for a pause of {fault.wait:.0f} s." if fault.wait else ""
        raise InputError(
            f"{self.endpoint} failed {attempt + 1} time(s): {fault.cause}.{asked} "
            "Run the same command later, and the crawl resumes where it stopped."
        )

    def _request(self, query: str) -> Bindings:
        agent = (
            f"numlensBot/{__version__} ({self.contact}) SPARQLWrapper/{SPARQLWrapper.__version__}"
        )
        bypass_proxy_for_loopback(self.endpoint)
        service = SPARQLWrapper.SPARQLWrapper(self.endpoint, returnFormat="json", agent=agent)
        service.setMethod("POST")  # batches are long, and a cached failure is not served again
        service.setOnlyConneg(True)
        service.setTimeout(self.timeout)
        service.setQuery(query)
        deadline = time.monotonic() + self.timeout
        try:
            with service.query().response as response:
                body = bytearray()
                # The socket's timeout restarts with every byte, so a trickle would outlast it.
                while chunk := response.read1(2**16):
                    body += chunk
                    if time.monotonic() > deadline:
                        raise TimeoutError
        except urllib.error.HTTPError as error:
            with error:
                text = error.read(10**5).decode(errors="replace")
            raise self._http_error(error.code, text, error.headers.get("Retry-After")) from None
        except SPARQLExceptions.EndPointInternalError as error:
            raise self._http_error(500, str(error), None) from None
        except (SPARQLExceptions.URITooLong, TimeoutError, http.client.IncompleteRead) as error:
            raise QueryTimeout(type(error).__name__) from None
        except SPARQLExceptions.SPARQLWrapperException as error:
            raise InputError(
                f"{self.endpoint}: {str(error)[:400]}\nCheck `wikidata.endpoint`."
            ) from None
        except (ConnectionResetError, http.client.HTTPException):
            raise _Fault("the connection dropped", hidden_timeout=True) from None
        except OSError as error:
            raise _Fault(f"no connection ({error})") from None
        return _bindings(bytes(body))

    def _http_error(self, status: int, text: str, retry_after: str | None) -> Exception:
        cause = f"HTTP {status}"
        if status == 403:
            return InputError(
                f"{self.endpoint} refuses this client (HTTP 403). It may have banned the address "
                "for a day, or accept listed agents only. Check `wikidata.contact`, and wait "
                "before trying again. What was crawled is kept."
            )
        timed_out = status in (408, 413, 504) or any(word in text.lower() for word in TIMEOUT_WORDS)
        if timed_out and retry_after is None:
            return QueryTimeout(cause)
        if status in (429, 503) or retry_after is not None:
            return _Fault(cause, wait=_seconds(retry_after), hidden_timeout=timed_out)
        if status >= 500:
            return _Fault(cause, hidden_timeout=status == 502)
        return InputError(f"{self.endpoint} answers {cause}. Check `wikidata.endpoint`.")


def _seconds(retry_after: str | None) -> float:
    if retry_after and retry_after.strip().isdecimal():
        return int(retry_after)
    date = email.utils.parsedate_tz(retry_after)
    return max(0, email.utils.mktime_tz(date) - time.time()) if date else DEFAULT_WAIT


def _bindings(body: bytes) -> Bindings:
    try:
        result = json.loads(body)
    except ValueError:
        # Blazegraph has sent the status, and part of the rows, by the time it gives up.
        if not body.strip() or body.lstrip().startswith(b"{"):
            raise QueryTimeout("the response was cut short") from None
        result = None
    match result:
        case {"results": {"bindings": list(rows)}} if "exception" not in result and all(
            map(_is_row, rows)
        ):
            return rows
    text = body[: 10**5].decode(errors="replace")
    if any(word in text.lower() for word in TIMEOUT_WORDS):
        raise QueryTimeout("the response reports a timeout")
    raise _Fault(f"the response is not a SPARQL result ({text[:80]!r})")


def _is_row(row: Any) -> bool:
    cells = row.values() if isinstance(row, dict) and "item" in row else [None]
    return all(isinstance(cell, dict) and "value" in cell for cell in cells)

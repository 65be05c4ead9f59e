"""Ask a user's Python function, from a list of turns to the reply's text, as a server is asked."""

import asyncio
import inspect
import os
import sys
import threading
import traceback
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from copy import deepcopy
from functools import cache
from importlib import import_module
from pathlib import Path

import anyio

from numlens.errors import InputError
from numlens.lm.served.completions import Body, Completion, Failure
from numlens.lm.served.secrets import redacted_error, redacted_reply
from numlens.lm.settings import IMPORT_FROM


class Function:
    """MODULE:FUNCTION. A plain one runs in threads, and an async one in an event loop."""

    def __init__(self, name: str) -> None:
        module, _, attribute = name.partition(":")
        sys.path.insert(0, os.environ.get(IMPORT_FROM) or str(Path.cwd()))
        try:
            self._function = getattr(import_module(module), attribute)
        except (Exception, SystemExit) as error:  # a user's module may raise anything
            raise InputError(f"{name} cannot be imported.\n{_traceback(error)}") from None
        if not callable(self._function):
            raise InputError(f"{name} is no function.")

    @asynccontextmanager
    async def connected(self) -> AsyncIterator[None]:
        anyio.to_thread.current_default_thread_limiter().total_tokens = float("inf")
        yield

    async def post(self, body: Body, seconds: float) -> Completion:
        turns = deepcopy(body["messages"])  # it may well add to them
        with anyio.fail_after(seconds):
            try:
                call = anyio.to_thread.run_sync(self._function, turns, abandon_on_cancel=True)
                if inspect.iscoroutine(reply := await call):
                    reply = await asyncio.wrap_future(
                        asyncio.run_coroutine_threadsafe(reply, _loop())
                    )
            except (Exception, SystemExit) as error:
                raise Failure(f"the function raised an exception.\n{_traceback(error)}") from None
        if not isinstance(reply, str):
            raise Failure(
                f"the function returned {type(reply).__name__}, and not the reply's text."
            )
        choice = {"message": {"content": redacted_reply(reply)}, "finish_reason": "stop"}
        return Completion(choice, {})


@cache
def _loop() -> asyncio.AbstractEventLoop:
    """Return one event loop for the whole process, as a module's clients are bound to theirs."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()
    return loop


def _traceback(error: BaseException) -> str:
    return redacted_error("".join(traceback.format_exception(error))).strip()

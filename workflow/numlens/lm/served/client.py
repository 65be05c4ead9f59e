"""Send requests concurrently, retry them, and tell a server's fault from one request's own."""

import logging
from collections.abc import Collection, Generator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from itertools import count, islice

import anyio
from anyio.from_thread import start_blocking_portal

from numlens.config import CALL
from numlens.errors import FunctionFailed, InputError
from numlens.lm.served.completions import Body, Completion, Failure
from numlens.lm.served.function import Function
from numlens.lm.served.http import RETRIES, Server

logger = logging.getLogger(__name__)

TIMEOUT_SECONDS = 300  # for a whole reply, however it trickles in, and more with room to think
FIRST_PAUSE, LONGEST_PAUSE = 0.5, 900  # seconds. It doubles, unless the server sends Retry-After


class Client:
    """A server's or a function's client. `set_keys` are those of a body that the user has set."""

    def __init__(self, endpoint: str, concurrency: int, set_keys: Collection[str] = ()) -> None:
        self.endpoint, self.concurrency = endpoint, concurrency
        self.answered: Body | None = None  # a request that is known to succeed, as a health check
        self.aside = list[tuple[Body, Completion]]()  # replies that were paid for, and not used
        self._stopping = False
        self._route = (
            Function(endpoint.removeprefix(CALL))
            if endpoint.startswith(CALL)
            else Server(endpoint, set_keys, lambda *exchange: self.aside.append(exchange))
        )

    def send(self, bodies: Sequence[Body]) -> Generator[tuple[int, Completion | None], None, None]:
        """Yield each request's index and reply as it comes, or None if it alone fails.

        A fault of the server or the account raises an InputError, once the replies that are paid
        for have been yielded. The first request goes alone, to show a wrong setting.
        """
        left, sent = iter(enumerate(bodies)), dict[Future[Completion | None], int]()
        errors, window, self._stopping = list[BaseException](), 1, False
        with (
            start_blocking_portal() as self._portal,
            self._portal.wrap_async_context_manager(self._route.connected()),
        ):
            while True:
                for place, body in islice(left, 0 if errors else window - len(sent)):
                    sent[self._portal.start_task_soon(self._ask, body, bodies[-1])] = place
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
            if not isinstance(error, Failure):
                raise error
            raise (FunctionFailed if isinstance(self._route, Function) else InputError)(
                f"{bodies[0].get('model')} at {self.endpoint}: {error.cause}\nThe replies so far "
                "are kept, and the same command goes on from there."
            )

    def prompt_tokens(self, body: Body) -> int:
        """Return a server's count for a prompt, or 0. It may be called while `send` is yielding."""
        try:
            completion = self._portal.call(self._retrying, body)
        except Failure:
            return 0
        self.aside.append((body, completion))
        return completion.tokens("prompt")

    async def _ask(self, body: Body, other: Body) -> Completion | None:
        """Send a request. Return None only if it fails before and after another succeeds."""
        try:
            return await self._retrying(body)
        except Failure as failure:
            if failure.fatal or self._stopping or (check := self.answered or other) is body:
                raise
            try:
                # A function is not retried, but its chance failure here must not stop a run.
                least = RETRIES if isinstance(self._route, Function) else 0
                self.aside.append((check, await self._retrying(check, least)))
            except Failure:
                raise failure from None
        try:
            return await self._post(body)
        except Failure as failure:
            if failure.fatal:
                raise
            logger.info("A request failed: %s", failure.cause)
            return Completion.refusal(failure.cause) if failure.forbidden else None

    async def _retrying(self, body: Body, least: int = 0) -> Completion:
        for retry in count():
            try:
                return await self._post(body)
            except Failure as failure:
                pause = FIRST_PAUSE * 2**retry if failure.pause is None else failure.pause
                if retry >= max(failure.retries, least) or pause > LONGEST_PAUSE or self._stopping:
                    raise
                await anyio.sleep(pause)
        raise AssertionError("The loop returns or raises.")

    async def _post(self, body: Body) -> Completion:
        try:
            completion = await self._route.post(body, TIMEOUT_SECONDS)
        except TimeoutError:
            raise Failure(f"no whole reply in {TIMEOUT_SECONDS} seconds.") from None
        self.answered = body
        return completion

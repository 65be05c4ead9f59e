"""The warm process: a fork for each job, and one fork that stays with its model loaded."""

import json
import os
import select
import signal
import socket
import sys
import threading
from contextlib import suppress
from importlib import import_module
from typing import Any

from numlens.jobs.description import Job
from numlens.jobs.warm import send

# What loading a model imports on the way.
FOR_MODELS = ("numlens.lm.local.loading", "transformers.models.llama.modeling_llama")
FOR_FIGURES = ("seaborn", "matplotlib.backends.backend_pdf")
IDLE_SECONDS = 60  # after which a model gives its memory back


def serve(descriptor: int) -> None:
    import_module("numlens.jobs.runner")
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # a job reports its own status
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    listener, keeper = socket.socket(fileno=descriptor), _Keeper()
    while sys.stdin not in (ready := select.select([sys.stdin, listener], [], [], IDLE_SECONDS)[0]):
        if not ready:
            keeper.dismiss_if_free()
            continue
        with listener.accept()[0] as connection:
            streams, job = _receive(connection)
            described = _described(job[0]) if job else None
            needs_model = described is not None and _needs_model(described)
            if described and not (needs_model and keeper.takes(connection, streams, job)):
                _preload(described)
                line = keeper.new_line() if needs_model else None
                if os.fork() == 0:
                    listener.close()
                    keeper.dismiss()
                    _work(connection, streams, job, line)
                del line  # which closes this end
            for stream in streams:
                os.close(stream)
    os._exit(0)  # unloading torch would take seconds


class _Keeper:
    """The line to the process that keeps a model, on which it says when it is free."""

    def __init__(self) -> None:
        self._line: socket.socket | None = None

    def new_line(self) -> socket.socket | None:
        """Return the other end, unless there is a keeper already."""
        if self._line:
            return None
        self._line, theirs = socket.socketpair()
        return theirs

    def takes(self, connection: socket.socket, streams: list[int], job: Any) -> bool:
        if not (self._line and self._has_spoken()):
            return False
        with suppress(OSError):
            if self._line.recv(1):
                send(self._line, [connection.fileno(), *streams], job)
                return True
        self.dismiss()  # it has died
        return False

    def dismiss_if_free(self) -> None:
        if self._has_spoken():
            self.dismiss()

    def dismiss(self) -> None:
        if self._line:
            self._line.close()
        self._line = None

    def _has_spoken(self) -> bool:
        return bool(self._line and select.select([self._line], [], [], 0)[0])


def _receive(line: socket.socket) -> tuple[list[int], Any]:
    """Return the descriptors, and the job's log and environment unless the sender died."""
    with suppress(ConnectionError), line.makefile() as lines:
        descriptors, text = socket.recv_fds(line, 1, 3)[1], lines.readline()
        return descriptors, json.loads(text) if text.endswith("\n") else None
    return [], None


def _described(log: str) -> Job | None:
    with suppress(OSError):  # its run may just have ended
        return Job.load(log)
    return None


def _needs_model(job: Job) -> bool:
    placement = job.untracked.get("placement", {})
    return bool(placement) and not placement.get("replies")  # which a served model has


def _preload(job: Job) -> None:
    modules = [job.function.rpartition(".")[0], "pyarrow.parquet"]
    modules += FOR_MODELS if _needs_model(job) else ()
    modules += FOR_FIGURES if job.function.startswith("numlens.figures.") else ()
    for module in modules:
        with suppress(Exception):  # the job will meet the same error, and log it
            import_module(module)


def _work(
    connection: socket.socket, streams: list[int], job: Any, line: socket.socket | None
) -> None:
    """Run the job and, given a line to the server, all that come down it. Never returns."""
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    try:
        while job:
            status = _run(connection, streams, *job)
            if line and status == 0:  # before the command hears, so that the next job finds it free
                line.sendall(b".")
            connection.sendall(bytes([status]))
            connection.close()
            streams, job = _receive(line) if line and status == 0 else ([], None)
            if job:
                connection = socket.socket(fileno=streams.pop(0))
    finally:
        os._exit(0)


def _run(
    connection: socket.socket, streams: list[int], log: str, environment: dict[str, str]
) -> int:
    from threadpoolctl import threadpool_limits

    from numlens.jobs import runner

    def end_with_the_caller() -> None:
        if over not in select.select([sys.stdin, connection, over], [], [])[0]:
            os._exit(1)

    for stream, standard in zip(streams, (sys.stdout, sys.stderr), strict=True):
        os.dup2(stream, standard.fileno())
        os.close(stream)
    os.environ.update(environment)
    threads = int(environment.get("OMP_NUM_THREADS", 1))
    threadpool_limits(threads)
    if "torch" in sys.modules:
        sys.modules["torch"].set_num_threads(threads)
    over, ending = socket.socketpair()
    (watcher := threading.Thread(target=end_with_the_caller, daemon=True)).start()
    with over:
        with ending:
            status = runner.main(log)
        watcher.join()
    sys.stdout.flush()
    return status

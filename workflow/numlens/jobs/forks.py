"""The fork server: a fork for each job, and one worker that keeps its model loaded."""

import gc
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

# Modules that loading a model imports.
FOR_MODELS = ("numlens.lm.local.loading", "transformers.models.llama.modeling_llama")
FOR_FIGURES = ("seaborn", "matplotlib.backends.backend_pdf")
IDLE_SECONDS = 60  # after which an idle worker exits, freeing its model


def serve(descriptor: int) -> None:
    import_module("numlens.jobs.runner")
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # a job reports its own status
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    listener, worker = socket.socket(fileno=descriptor), _ModelWorker()
    while sys.stdin not in (ready := select.select([sys.stdin, listener], [], [], IDLE_SECONDS)[0]):
        if not ready:
            worker.close_if_idle()
            continue
        with listener.accept()[0] as connection:
            streams, job = _receive(connection)
            description = _load_job(job[0]) if job else None
            needs_model = description is not None and _needs_model(description)
            if description and not (needs_model and worker.try_submit(connection, streams, job)):
                _preload(description)
                channel = worker.new_channel() if needs_model else None
                if os.fork() == 0:
                    listener.close()
                    worker.close()
                    _work(connection, streams, job, channel)
                del channel  # which closes this end
            for stream in streams:
                os.close(stream)
    os._exit(0)  # unloading torch would take seconds


class _ModelWorker:
    """Socket to the worker that holds a loaded model. It sends a byte when idle."""

    def __init__(self) -> None:
        self._channel: socket.socket | None = None

    def new_channel(self) -> socket.socket | None:
        """Return the worker's end of a new socket pair, or None if there is a worker."""
        if self._channel:
            return None
        self._channel, theirs = socket.socketpair()
        return theirs

    def try_submit(self, connection: socket.socket, streams: list[int], job: Any) -> bool:
        if not (self._channel and self._is_readable()):
            return False
        with suppress(OSError):
            if self._channel.recv(1):
                send(self._channel, [connection.fileno(), *streams], job)
                return True
        self.close()  # it has died
        return False

    def close_if_idle(self) -> None:
        if self._is_readable():
            self.close()

    def close(self) -> None:
        if self._channel:
            self._channel.close()
        self._channel = None

    def _is_readable(self) -> bool:
        return bool(self._channel and select.select([self._channel], [], [], 0)[0])


def _receive(channel: socket.socket) -> tuple[list[int], Any]:
    """Return the descriptors, and the job's log and environment unless the sender died."""
    with suppress(ConnectionError), channel.makefile() as lines:
        descriptors, text = socket.recv_fds(channel, 1, 3)[1], lines.readline()
        return descriptors, json.loads(text) if text.endswith("\n") else None
    return [], None


def _load_job(log: str) -> Job | None:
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
    gc.freeze()  # or each fork's collector would walk, and so copy, the pages of every library


def _work(
    connection: socket.socket, streams: list[int], job: Any, channel: socket.socket | None
) -> None:
    """Run the job and, given a socket to the server, each job sent on it. Never returns."""
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    try:
        while job:
            status = _run(connection, streams, *job)
            if channel and status == 0:  # before replying, so the next job finds it idle
                channel.sendall(b".")
            connection.sendall(bytes([status]))
            connection.close()
            streams, job = _receive(channel) if channel and status == 0 else ([], None)
            if job:
                connection = socket.socket(fileno=streams.pop(0))
    finally:
        os._exit(0)


def _run(
    connection: socket.socket, streams: list[int], log: str, environment: dict[str, str]
) -> int:
    from threadpoolctl import threadpool_limits

    from numlens.jobs import runner

    def exit_with_caller() -> None:
        if finished not in select.select([sys.stdin, connection, finished], [], [])[0]:
            os._exit(1)

    for stream, standard in zip(streams, (sys.stdout, sys.stderr), strict=True):
        os.dup2(stream, standard.fileno())
        os.close(stream)
    os.environ.update(environment)
    threads = int(environment.get("OMP_NUM_THREADS", 1))
    threadpool_limits(threads)
    if "torch" in sys.modules:
        sys.modules["torch"].set_num_threads(threads)
    finished, ending = socket.socketpair()
    (watcher := threading.Thread(target=exit_with_caller, daemon=True)).start()
    with finished:
        with ending:
            status = runner.main(log)
        watcher.join()
    sys.stdout.flush()
    return status

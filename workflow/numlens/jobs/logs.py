"""Set up a job's log, whose path also identifies the job."""

import hashlib
import logging
import os
import sys
from pathlib import Path

QUIET = "NUMLENS_QUIET"  # set by the console of `numlens run`
CAUSE, WARNING = "numlens: ", "Warning: "


def job_file(log: str) -> Path:
    """Return the job's description file. It is outside the study, as it may hold an address."""
    return Path(".snakemake/jobs", f"{hashlib.sha256(log.encode()).hexdigest()[:32]}.json")


class _Format(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        ours = record.levelno == logging.WARNING and record.name.startswith("numlens")
        return (WARNING if ours else "") + super().format(record)


def start_log(path: str) -> None:
    Path(path).write_bytes(b"")
    file = logging.FileHandler(path, "a", encoding="utf-8")
    handlers: list[logging.Handler] = [file]
    if QUIET in os.environ:  # progress bars and libraries' remarks too
        for stream in (sys.stdout, sys.stderr):
            os.dup2(file.stream.fileno(), stream.fileno())  # type: ignore[union-attr]
    else:
        handlers.append(logging.StreamHandler())
        handlers[-1].setLevel(logging.INFO)
    for handler in handlers:
        handler.setFormatter(_Format())
    logging.raiseExceptions = False  # on a full disk, each line would bring a traceback
    logging.basicConfig(handlers=handlers, force=True)
    logging.captureWarnings(True)
    logging.getLogger("numlens").setLevel(logging.DEBUG)

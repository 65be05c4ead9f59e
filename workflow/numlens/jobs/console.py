"""What `numlens run` shows in place of Snakemake's log: progress, and then how it ended."""

import atexit
import logging
import os
import re
import shutil
import signal
import sys
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from snakemake.logging import logger
from snakemake_interface_logger_plugins.common import LogEvent

from numlens.jobs import logs
from numlens.jobs.ownership import disown
from numlens.jobs.progress import Progress

LINE_EVERY = 30  # seconds, where the output is no terminal
WHERE = re.compile(r'^WorkflowError.*:\n|\n  File ".*\.smk", line \d+, in <module>$')


class Console(logging.Filter):
    """Takes Snakemake's messages off the terminal. Its log file still gets them all."""

    def __init__(self, workflow: Any) -> None:
        super().__init__()
        self._workflow, self._progress = workflow, Progress({})
        self._started = self._interrupted = False
        self._jobs: dict[int, tuple[str, str]] = {}  # the name and log of each one started
        self._failures: dict[int, str] = {}
        self._errors: list[str] = []
        self._terminal, self._over = sys.stderr.isatty(), threading.Event()

    def install(self) -> None:
        """Dry runs and `--verbose` show what they always did, as does plain `snakemake`."""
        shown = self._workflow.output_settings
        if shown.dryrun or shown.verbose or shown.printshellcmds:
            os.environ.pop(logs.QUIET, None)
        for handler in logger.handlers if logs.QUIET in os.environ else ():
            if handler.name == "DefaultStreamHandler":
                handler.filters.insert(0, self)
                atexit.register(self._conclude)

    def start(self, seconds: Callable[[Any], float]) -> None:
        """Show progress, given a guess at how long each job takes."""
        # On SIGTERM, Snakemake itself would wait for the running jobs, which can take hours.
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, self._interrupt)
        if self._started:
            jobs = self._workflow.dag.needrun_jobs()
            self._progress = Progress({job.jobid: seconds(job) for job in jobs})
            threading.Thread(target=self._show_progress, daemon=True).start()

    def filter(self, record: logging.LogRecord) -> bool:
        fields, event = vars(record), getattr(record, "event", None)
        if event == LogEvent.WORKFLOW_STARTED:
            self._started = True
        elif event == LogEvent.JOB_INFO:
            name = " ".join([fields["rule_name"], *dict(fields["wildcards"]).values()])
            self._jobs[fields["jobid"]] = name, next(iter(fields["log"]), "")
            self._progress.begin(fields["jobid"])
        elif event == LogEvent.JOB_FINISHED:
            self._finished(fields["job_id"])
        elif event == LogEvent.JOB_ERROR:
            self._failed(fields["jobid"], fields["rule_name"], record.getMessage())
        elif record.levelno >= logging.ERROR:
            self._errors.append(WHERE.sub("", record.getMessage()))
        elif not self._started:  # such as the output of --list-rules or --unlock
            return not str(record.msg).startswith(("Config file", "Assuming unrestricted"))
        return False

    def _finished(self, job: int) -> None:
        self._progress.end(job)
        self._failures.pop(job, None)  # a retry has mended it
        for warning in logs.warnings(self._jobs[job][1]) if job in self._jobs else ():
            self._say(warning)

    def _failed(self, job: int, rule: str, message: str) -> None:
        name, log = self._jobs.get(job, (rule, ""))
        self._progress.abandon(job)
        if job not in self._failures and not self._interrupted:
            self._say(f"{name} failed. Its log is {log}")
        self._failures[job] = f"{name}: {logs.cause(log) or _silent_cause(message)}"

    def _show_progress(self) -> None:
        last = time.monotonic() - LINE_EVERY + 5
        while not self._over.wait(1):
            running = {job: self._jobs[job] for job in self._progress.running()}
            shares = {job: logs.share_done(log) for job, (_, log) in running.items()}
            line = self._progress.describe(shares) + "".join(
                f"; {name}" for name, _ in list(running.values())[:2]
            )
            if self._terminal:
                width = shutil.get_terminal_size().columns - 1
                print(f"\r\x1b[K{line[:width]}", end="", file=sys.stderr, flush=True)
            elif time.monotonic() - last >= LINE_EVERY:
                last = time.monotonic()
                self._say(line)

    def _interrupt(self, *_: object) -> None:
        self._interrupted = True
        disown()  # Snakemake would wait for any job that the signal has not reached
        raise KeyboardInterrupt

    def _conclude(self) -> None:
        self._over.set()
        if self._interrupted:
            self._say("Stopped. The same command goes on from here.")
        elif causes := list(self._failures.values()) or self._errors:
            self._say("\n" + "\n\n".join(dict.fromkeys(cause.strip() for cause in causes)))
        elif self._started and self._progress.is_complete():
            outputs = [Path(path) for job in self._workflow.dag.jobs for path in job.output]
            self._say(self._progress.summary())
            for report in (path for path in outputs if path.name == "report.html"):
                print(f"Report: {report.resolve()}")
        elif self._started:
            self._say("Stopped before the end. The same command goes on from here.")

    def _say(self, text: str) -> None:
        print("\r\x1b[K" * self._terminal + text, file=sys.stderr, flush=True)


def _silent_cause(message: str) -> str:
    if shutil.disk_usage(Path("results")).free < 2**20:
        return "the disk under results/ is full. Free some room, and run the same command again."
    return f"it ended without a word, as when it is killed for memory or time. {message}"

"""Show progress in place of Snakemake's log, and then how the run ended."""

import logging
import os
import re
import shutil
import sys
import threading
import time
from pathlib import Path
from typing import Any

from snakemake_interface_logger_plugins.base import LogHandlerBase
from snakemake_interface_logger_plugins.common import LogEvent

from snakemake_logger_plugin_numlens import job_logs
from snakemake_logger_plugin_numlens.time_left import Progress

LINE_EVERY = 30  # seconds, where the output is no terminal
WHERE = re.compile(r'^WorkflowError.*:\n|\n  File ".*\.smk", line \d+, in <module>$')
ROUTINE = ("Config file", "Assuming unrestricted", "Using profile", "host: ")


class Console(LogHandlerBase):
    """Log handler. It gets the run from a log record's `run`: see numlens.jobs.watching."""

    writes_to_file = has_formatter = needs_rulegraph = False
    has_filter = True

    def __post_init__(self) -> None:
        self._run: Any = None
        self._progress = Progress({})
        self._started = False
        self._jobs: dict[int, tuple[str, str]] = {}  # the name and log of each one started
        self._failures: dict[int, str] = {}
        self._errors: list[str] = []
        self._terminal, self._run_ended = sys.stderr.isatty(), threading.Event()
        if self.writes_to_stream:
            os.environ["NUMLENS_QUIET"] = "1"  # so that jobs write to their logs alone

    @property
    def writes_to_stream(self) -> bool:
        """Dry runs and `--verbose` get Snakemake's own log."""
        shown = self.common_settings
        return not (shown.dryrun or shown.verbose or shown.printshellcmds)

    def emit(self, record: logging.LogRecord) -> None:
        fields, event = vars(record), getattr(record, "event", None)
        if not self.writes_to_stream:
            return
        if "run" in fields:
            self._run = fields["run"]
        elif event == LogEvent.WORKFLOW_STARTED:
            self._started = True
        elif event == LogEvent.JOB_INFO:
            name = " ".join([fields["rule_name"], *dict(fields["wildcards"]).values()])
            self._begun(fields["jobid"], name, next(iter(fields["log"]), ""))
        elif event == LogEvent.JOB_FINISHED:
            self._finished(fields["job_id"])
        elif event == LogEvent.JOB_ERROR:
            self._failed(fields["jobid"], fields["rule_name"], record.getMessage())
        elif record.levelno >= logging.ERROR:
            self._errors.append(WHERE.sub("", record.getMessage()))
        elif not (self._started or record.getMessage().startswith(ROUTINE)):
            self._print(record.getMessage())  # such as the output of --unlock

    def close(self) -> None:
        if self.writes_to_stream and not self._run_ended.is_set():
            self._run_ended.set()
            self._conclude()
        super().close()

    def _begun(self, job: int, name: str, log: str) -> None:
        if not self._jobs:
            self._progress = Progress(self._run.seconds)
            threading.Thread(target=self._show_progress, daemon=True).start()
        self._jobs[job] = name, log
        self._progress.begin(job)

    def _finished(self, job: int) -> None:
        self._progress.end(job)
        self._failures.pop(job, None)  # a retry succeeded
        for warning in job_logs.warnings(self._jobs[job][1]) if job in self._jobs else ():
            self._print(warning)

    def _failed(self, job: int, rule: str, message: str) -> None:
        name, log = self._jobs.get(job, (rule, ""))
        self._progress.abandon(job)
        if job not in self._failures and not self._run.interrupted:
            self._print(f"{name} failed. Its log is {log}")
        self._failures[job] = f"{name}: {job_logs.cause(log) or _fallback_cause(message)}"

    def _show_progress(self) -> None:
        last = time.monotonic() - LINE_EVERY + 5
        while not self._run_ended.wait(1):
            running = {job: self._jobs[job] for job in self._progress.running()}
            shares = {job: job_logs.share_done(log) for job, (_, log) in running.items()}
            names = [name for name, _ in running.values()]
            line = "; ".join([self._progress.describe(shares), *names[:2]])
            if self._terminal:
                width = shutil.get_terminal_size().columns - 1
                print(f"\r\x1b[K{line[:width]}", end="", file=sys.stderr, flush=True)
            elif time.monotonic() - last >= LINE_EVERY:
                last = time.monotonic()
                self._print(line)

    def _conclude(self) -> None:
        if self._run and self._run.interrupted:
            self._print("Stopped. The same command goes on from here.")
        elif causes := list(self._failures.values()) or self._errors:
            self._print("\n" + "\n\n".join(dict.fromkeys(cause.strip() for cause in causes)))
        elif self._started and self._progress.is_complete():
            self._print(self._progress.summary())
            for report in self._run.reports():
                print(f"Report: {report}", flush=True)
        elif self._started:
            self._print("Stopped before the end. The same command goes on from here.")

    def _print(self, text: str) -> None:
        print(f"\r\x1b[K{text}" if self._terminal else text, file=sys.stderr, flush=True)


def _fallback_cause(message: str) -> str:
    if shutil.disk_usage(Path("results")).free < 2**20:
        return "the disk under results/ is full. Free some room, and run the same command again."
    return f"it ended without a word, as when it is killed for memory or time. {message}"

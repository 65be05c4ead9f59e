"""Run state for the console, and handling of SIGINT and SIGTERM."""

import os
import signal
from collections.abc import Callable
from pathlib import Path
from typing import Any

from snakemake.logging import logger

from numlens.jobs.logs import QUIET
from numlens.jobs.ownership import release_lock


class Run:
    """Run state, sent in a log record to the plugin `snakemake_logger_plugin_numlens`."""

    def __init__(self, workflow: Any) -> None:
        self._workflow = workflow
        self.seconds: dict[int, float] = {}  # a guess for each job
        self.interrupted = False
        if QUIET in os.environ and workflow.is_main_process:
            logger.info("The console of numlens follows this run.", extra={"run": self})

    def start(self, guess_seconds: Callable[[Any], float]) -> None:
        # On SIGTERM, Snakemake itself would wait for the running jobs, which can take hours.
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, self._interrupt)
        if QUIET in os.environ:
            self.seconds = {
                job.jobid: guess_seconds(job) for job in self._workflow.dag.needrun_jobs()
            }

    def reports(self) -> list[Path]:
        outputs = (Path(path) for job in self._workflow.dag.jobs for path in job.output)
        return [path.resolve() for path in outputs if path.name == "report.html"]

    def _interrupt(self, *_: object) -> None:
        self.interrupted = True
        release_lock()  # Snakemake would wait for any job that the signal has not reached
        raise KeyboardInterrupt

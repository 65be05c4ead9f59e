"""Monkey patches of Snakemake's internals and its Slurm plugins.

Each fixes a fault that no setting avoids.
"""

import os
import subprocess
import sys
import threading
from collections.abc import AsyncIterator, Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import snakemake.api  # first, to avoid a circular import
import snakemake.workflow
from snakemake.exceptions import WorkflowError
from snakemake.persistence.file import FilePersistence
from snakemake.scheduling.job_scheduler import JobScheduler
from snakemake.settings.enums import PersistenceBackend

from numlens.errors import InputError, disk_fault
from numlens.jobs import slurm
from numlens.jobs.launch import call_of
from numlens.jobs.logs import job_file
from numlens.jobs.ownership import RUN, Locks
from numlens.jobs.reruns import Plan, RecordedDAG
from numlens.paths import remove


def patch_main_process(
    workflow: Any, studies: list[Path], config: Mapping[str, Any], begin: Callable[[Plan], None]
) -> None:
    """Patch the Snakemake process that schedules a run.

    Args:
        workflow: Snakemake's.
        studies: The folder of the study, and then those of its sweep.
        config: What the run's cluster jobs will use.
        begin: Called before the first job, even if there is none or `--no-hooks` is given.
    """

    def start(plan: Plan) -> None:
        with _faults_explained(studies[0]):
            begin(plan)
            for job in plan.jobs:
                if call := call_of(job.rule):
                    call.whole(job).save(str(job.log[0]))

    RecordedDAG.studies, RecordedDAG.begin = studies, start
    snakemake.workflow.DAG = RecordedDAG
    snakemake.workflow.FilePersistence = _locks_in(studies[0], config)
    JobScheduler._schedule_reevalutation = _wake_scheduler_later
    # No result depends on what Snakemake stores, and another backend would not see the locks.
    workflow.workflow_settings.persistence_backend = PersistenceBackend.FILE
    # Without a cap, every GPU job would start at once. The Slurm profile raises it.
    if "gpu" not in workflow.global_resources:
        workflow.register_resource("gpu", 1)
    plugin: Any = sys.modules.get("snakemake_executor_plugin_slurm")
    if plugin and plugin.set_gres_string is not slurm.gpu_flags:
        _patch_slurm_executor(plugin)


def _wake_scheduler_later(scheduler: Any, delay: float) -> None:
    timer = threading.Timer(delay, scheduler._open_jobs.release)
    timer.daemon = True  # or every run would wait for the last one before it exits
    timer.start()


def patch_cluster_job() -> None:
    """Hand `srun` the variables that locate slurm.conf, which the job's step would drop."""
    plugin: Any = sys.modules.get("snakemake_executor_plugin_slurm_jobstep")

    def start(command: str, *, env: Mapping[str, str], **options: Any) -> Any:
        return subprocess.Popen(command, env={**env, **slurm.site_variables()}, **options)

    if plugin:
        plugin.subprocess = SimpleNamespace(**vars(subprocess) | {"Popen": start})


def with_jobs_planned(opened: snakemake.api.WorkflowApi) -> Any:
    """Return the workflow, with its `dag` built as for a run."""
    workflow = opened._workflow
    workflow._prepare_dag(forceall=False, ignore_incomplete=False, lock_warn_only=True)
    workflow._build_dag()
    return workflow


def _locks_in(results: Path, config: Mapping[str, Any]) -> type:
    """Return a store that keeps Snakemake's locks inside the study.

    Left alone, it keeps them in `.snakemake/`, where any run deletes the locks of all studies.
    """
    locks = Locks(results)

    class StudyLocks(FilePersistence):
        def _read_locks(self) -> Iterator[tuple[str, str]]:
            for _, files in locks.others():
                yield from ((role, path) for role, paths in files.items() for path in paths)

        @contextmanager
        def lock(self) -> Iterator[None]:
            files = {
                "input": list(map(str, self.all_inputfiles())),
                "output": list(map(str, self.all_outputfiles())),
            }
            with ExitStack() as held:
                # Lock before checking, so that of two runs that start together at most one goes on.
                if files["output"]:
                    with _faults_explained(results):
                        held.enter_context(locks.holding(files, config))
                if self.locked:
                    hosts = ", ".join(sorted({host for host, _ in locks.others()}))
                    raise WorkflowError(
                        f"A run on {hosts} is at work on {results}. Wait for it or, if it was "
                        "killed, run the same command once with --unlock."
                    )
                if self.dag.workflow.remote_execution_settings.immediate_submit:
                    os.environ.pop(RUN, None)  # its jobs are meant to outlive it
                else:
                    logs = (str(log) for job in self.dag.needrun_jobs() for log in job.log)
                    held.callback(remove, *map(job_file, logs))
                yield

        def cleanup_locks(self) -> None:
            locks.unlock()
            if any(locks.others()):
                raise WorkflowError(f"The run that has locked {results} is alive. End it first.")

    return StudyLocks


@contextmanager
def _faults_explained(place: Path | str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise WorkflowError(str(error)) from None
    except OSError as error:
        if message := disk_fault(error, place):
            raise WorkflowError(message) from None
        raise


def _patch_slurm_executor(plugin: Any) -> None:
    executor, watch = plugin.Executor, slurm.Watch()
    submit, check = executor.run_job, executor.check_active_jobs
    query, clear_environment = plugin.query_job_status, plugin.delete_slurm_environment

    def run_job(self: Any, job: Any) -> None:
        # A job that Slurm has forgotten is judged by its outputs, so remove old ones.
        remove(*map(Path, job.output))
        submit(self, job)

    def check_active_jobs(self: Any, active_jobs: Sequence[Any]) -> AsyncIterator[Any]:
        watch.active = [job.external_jobid for job in active_jobs]
        return check(self, active_jobs)

    async def query_job_status(*args: Any) -> tuple[dict[str, str], float]:
        states, seconds = await query(*args)
        # After a failed query, the executor would drop its jobs and wait for ever.
        return ({}, 0) if states is None else (watch.settled(states), seconds)

    def delete_slurm_environment() -> None:
        kept = slurm.site_variables()
        clear_environment()
        os.environ.update(kept)

    executor.run_job, executor.check_active_jobs = run_job, check_active_jobs
    plugin.query_job_status = query_job_status
    plugin.delete_slurm_environment = delete_slurm_environment
    plugin.set_gres_string = slurm.gpu_flags
    # With a short MinJobAge it would turn to sacct, which hangs it wherever accounting is off.
    plugin.get_min_job_age = lambda: sys.maxsize

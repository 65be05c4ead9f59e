"""Every use of Snakemake's private parts, and of its Slurm plugins'.

Each mends a fault that no setting gets round. tests/jobs/test_patches.py fails when an upgrade
moves what is patched here.
"""

import os
import subprocess
import sys
from collections import deque
from collections.abc import AsyncIterator, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import snakemake.api  # first, or its import of the next one would run in a circle
import snakemake.workflow
from snakemake.dag import DAG
from snakemake.exceptions import WorkflowError
from snakemake.persistence.file import FilePersistence

from numlens.errors import disk_fault
from numlens.jobs import slurm
from numlens.jobs.ownership import RUN, Locks
from numlens.store import outdated

CHECKSUM_LIMIT = 10**8  # bytes


def patch_main_process(workflow: Any, results: Path, config: Mapping[str, Any]) -> None:
    """Prepare the Snakemake that plans a run. `config` is what the run's cluster jobs will use."""
    snakemake.workflow.DAG = _OrderedDAG
    snakemake.workflow.FilePersistence = _records_in(results, config)
    # Without a cap, every GPU job would start at once. The Slurm profile raises it.
    if "gpu" not in workflow.global_resources:
        workflow.register_resource("gpu", 1)
    plugin: Any = sys.modules.get("snakemake_executor_plugin_slurm")
    if plugin and plugin.set_gres_string is not slurm.gpu_flags:
        _patch_slurm_executor(plugin)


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


def follow_from(workflow: Any, paths: Iterable[Path]) -> list[Path]:
    """Return those of the saved outputs that the run will replace, or whose sources it will."""
    replaced = {str(path) for job in workflow.dag.needrun_jobs() for path in job.output}

    @cache
    def follows(path: str) -> bool:
        record = workflow.persistence._read_record(path)
        return path in replaced or any(map(follows, (record and record.input) or ()))

    return [path for path in paths if follows(str(path))]


class _OrderedDAG(DAG):
    """Plans with numlens's settings, and lets an `ancient` input do nothing but order jobs.

    Snakemake looks for no change in the descendants of a job that must run, since they will run
    anyway. But one behind an `ancient` input will not, so its changed settings would go unseen.
    """

    _finding_reruns = False

    def __init__(self, workflow: Any, *args: Any, **options: Any) -> None:
        settings = workflow.dag_settings  # still None while the Snakefile is read
        settings.force_incomplete = True  # redo the jobs that a killed run had started
        # Larger inputs go by their modification time, so a touch would rerun a model.
        settings.max_checksum_file_size = max(settings.max_checksum_file_size, CHECKSUM_LIMIT)
        super().__init__(workflow, *args, **options)

    async def update_needrun(self, *args: Any, **options: Any) -> None:
        self._finding_reruns = True
        try:
            await super().update_needrun(*args, **options)
        finally:
            self._finding_reruns = False

    def bfs(self, direction: Any, *jobs: Any, **options: Any) -> Iterator[Any]:
        if not (self._finding_reruns and direction is self.depending):
            yield from super().bfs(direction, *jobs, **options)
            return
        queue, seen = deque(jobs), set(jobs)
        while queue:
            yield (job := queue.popleft())
            for later, files in self.depending[job].items():
                if later not in seen and not all(file.is_ancient for file in files):
                    seen.add(later)
                    queue.append(later)


def _records_in(results: Path, config: Mapping[str, Any]) -> type:
    """Return a store that keeps Snakemake's records and locks inside the study.

    Left alone, it keeps them in `.snakemake/`, and takes a file without a record to be up to date.
    Any run or dry run there deletes the locks of all studies.
    """
    locks = Locks(results)

    class Records(FilePersistence):
        def __init__(self, **options: Any) -> None:
            super().__init__(**options)
            self._fetch_max_len(self.path)  # now, as a dry run makes no folder to measure
            self._metadata_path = str(results.absolute() / ".made-from")

        def _write_record(self, key: str, record: Any) -> None:
            record.shellcmd = None  # it holds the crawl's contact, and studies get passed on
            super()._write_record(key, record)

        def _io_write(self, subject: str, *args: Any) -> None:
            with _disk_faults_explained(subject):
                super()._io_write(subject, *args)

        def started(self, job: Any, external_jobid: str | None = None) -> None:
            # Or, after a kill, the old record would vouch for whatever the job left.
            for path in job.output:
                self._delete_record(self._get_key(path))
            super().started(job, external_jobid)

        async def finished(self, job: Any) -> None:
            await super().finished(job)
            outdated.unmark(map(Path, job.output))

        def has_metadata(self, job: Any) -> bool:
            return True

        def code_changed(self, job: Any, file: Any = None) -> Any:
            if file is None and not super().has_metadata(job):
                return list(job.output)
            return super().code_changed(job, file)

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
                # First its own, so that of two runs that start together at most one goes on.
                if files["output"]:
                    with _disk_faults_explained(results):
                        held.enter_context(locks.holding(files, config))
                if self.locked:
                    hosts = ", ".join(sorted({host for host, _ in locks.others()}))
                    raise WorkflowError(
                        f"A run on {hosts} is at work on {results}. Wait for it or, if it was "
                        "killed, run the same command once with --unlock."
                    )
                if self.dag.workflow.remote_execution_settings.immediate_submit:
                    os.environ.pop(RUN, None)  # its jobs are meant to outlive it
                current = (job for job in self.dag.jobs if not self.dag.needrun(job))
                outdated.unmark(Path(path) for job in current for path in job.output)
                yield

        def cleanup_locks(self) -> None:
            locks.unlock()
            if any(locks.others()):
                raise WorkflowError(f"The run that has locked {results} is alive. End it first.")

    return Records


@contextmanager
def _disk_faults_explained(place: Path | str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if message := disk_fault(error, place):
            raise WorkflowError(message) from None
        raise


def _patch_slurm_executor(plugin: Any) -> None:
    executor, watch = plugin.Executor, slurm.Watch()
    submit, check = executor.run_job, executor.check_active_jobs
    query, clear_environment = plugin.query_job_status, plugin.delete_slurm_environment

    def run_job(self: Any, job: Any) -> None:
        # A job that Slurm has forgotten is judged by its outputs, so no earlier ones may stand.
        slurm.remove_outputs(map(Path, job.output))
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

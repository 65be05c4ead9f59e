"""Decide which jobs must rerun, from output records instead of modification times."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import snakemake.api  # noqa: F401  (first, or the import of the next one would run in a circle)
from snakemake.dag import DAG
from snakemake.exceptions import WorkflowError

from numlens.jobs.launch import AFTER, call_of, recipe
from numlens.store.output_records import Recipe, Records, damage_report, recorded_outputs


@dataclass(frozen=True)
class Plan:
    """What a run is about to do."""

    jobs: list[Any]  # Snakemake's, that will run
    in_use: set[Path]  # the outputs that its targets depend on
    # By study, how today's config makes each of those and each earlier output, if it still does.
    recipes: Mapping[Path, Mapping[Path, Recipe | None]]

    @property
    def replaced(self) -> set[Path]:
        return {Path(path) for job in self.jobs for path in job.output}


class RecordedDAG(DAG):
    """Snakemake's graph of jobs. `begin` is called under the lock, before the first job starts."""

    studies: list[Path]
    begin: Callable[[Plan], None]

    def __init__(self, workflow: Any, *args: Any, **options: Any) -> None:
        workflow.dag_settings.force_incomplete = True  # never wait for a killed run's cluster job
        super().__init__(workflow, *args, **options)
        self._recipe = cache(_recipe)

    async def update_needrun(self, create_inventory: bool = False) -> None:
        """Mark outdated jobs, all downstream of them, and the producers of their missing inputs."""
        records, needrun = Records(), self._needrun
        pending = [job for job in self.jobs if self._own_reason(job, records)]
        while pending:
            if (job := pending.pop()) in needrun:
                continue
            needrun.add(job)
            for upstream, files in self.dependencies[job].items():
                if missing := _missing(files):
                    self.reason(upstream).missing_output.update(missing)
                    pending.append(upstream)
            for downstream, files in self.depending[job].items():
                if read := files - set(downstream.input.get(AFTER, ())):
                    self.reason(downstream).updated_input_run.update(read)
                    pending.append(downstream)
        for job in needrun:
            self._n_until_ready[job] = len(needrun.intersection(self.dependencies[job]))
        self._len = len(needrun)

    def _own_reason(self, job: Any, records: Records) -> Any:
        """Fill in and return why the job must run, whatever the others do. It is false if none."""
        reason, call = self.reason(job), call_of(job.rule)
        reason.forced = job.rule in self.forcerules or not self.forcefiles.isdisjoint(job.output)
        asked = job.output if job.rule in self.targetrules else self.targetfiles & set(job.output)
        reason.missing_output.update(_missing(asked))
        if not call:  # a list of targets, or a user's own rule, of which there is no record
            reason.updated_input_run.update(_missing(job.input))
            reason.forced |= not job.is_norun
            return reason
        for path in job.output:
            if not (record := records.of(path)):
                reason.missing_output.update(_missing([path]))
                reason.code_changed |= Path(path).exists()  # as another release made it
            elif wanted := self._recipe(job):
                reason.code_changed |= record.recipe.code != wanted.code
                if record.recipe.settings != wanted.settings:
                    reason.params_changed = "its settings, or a file that it reads"
                reason.updated_input.update(records.changed_inputs(record, Path(call.study)))
        return reason

    async def postprocess(self, *args: Any, check_initial: bool = False, **options: Any) -> None:
        await super().postprocess(*args, check_initial=check_initial, **options)
        if not check_initial:  # only a run or a dry run sets it
            return
        if self.workflow.touch:
            raise WorkflowError("--touch can do nothing here, as numlens goes by no file's time.")
        self._require_intact_outputs()
        if not self.workflow.dryrun:
            in_use = {Path(path) for job in self.jobs for path in job.output}
            recipes = {study: await self._recipes_of(study) for study in self.studies}
            type(self).begin(Plan(list(self.needrun_jobs()), in_use, recipes))

    def _require_intact_outputs(self) -> None:
        kept = (Path(path) for job in self.jobs if not self.needrun(job) for path in job.output)
        records = Records()
        if damaged := {path: files for path in kept if (files := records.damaged_files(path))}:
            raise WorkflowError(damage_report(damaged))

    async def _recipes_of(self, study: Path) -> dict[Path, Recipe | None]:
        """Return the current recipe of every recorded output, even if this run does not need it."""
        recipes: dict[Path, Recipe | None] = {}
        for path in recorded_outputs(study):
            try:
                recipes[path] = self._recipe(min(await self.file2jobs(str(path))))
            except Exception:  # no rule makes it any more, or its model has left the config
                recipes[path] = None
        return recipes

    async def check_incomplete(self) -> None:
        """Skip the check: a killed job leaves no record."""

    async def check_output_mtime(self, *_: Any) -> None:
        """Skip the check: an input may have any mtime, even a future one."""


def _recipe(job: Any) -> Recipe | None:
    call = call_of(job.rule)
    return recipe(call.tracked(job)) if call else None


def _missing(files: Any) -> set[Any]:
    return {path for path in files if not Path(path).exists()}

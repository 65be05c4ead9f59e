"""What each of a study's model jobs would cost, and its statistics, for `numlens plan`."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from snakemake.api import SnakemakeApi
from snakemake.exceptions import WorkflowError
from snakemake.settings.enums import Quietness
from snakemake.settings.types import ConfigSettings, DAGSettings, OutputSettings, ResourceSettings

from numlens.errors import InputError
from numlens.jobs import patches
from numlens.lm.local import hub
from numlens.paths import ROOT
from numlens.study import costs
from numlens.study.catalog import MODEL_JOBS
from numlens.study.config import Study

BYTES_A_REPLY = 200  # in the cache and in the study


@dataclass(frozen=True)
class Planned:
    job: str
    seconds: float  # none, if it is up to date
    up_to_date: bool
    model: str = ""
    setting: str | None = None
    requests: int = 0
    tokens: int = 0
    disk_bytes: int = 0
    download_bytes: int = 0  # of weights that are not here yet, under one of the model's jobs
    gpus: int = 0
    gpu_bytes: int = 0
    variant: str | None = None  # in a sweep


def plan(configfiles: Sequence[Path], targets: Sequence[str] = ()) -> list[Planned]:
    """Estimate each model job behind the targets, and then all others together.

    It needs no weights, and sends no request.
    """
    with _workflow(configfiles, targets) as workflow:
        study, dag = workflow.globals["STUDY"], workflow.dag
        rules = list(MODEL_JOBS)
        jobs = [
            job for job in dag.jobs if costs.is_main(study.owner(job.rule.name)[1], job.wildcards)
        ]
        counted = set[tuple[str, str]]()
        planned = [_planned(study, job, counted, outdated=dag.needrun(job)) for job in jobs]
        planned.sort(key=lambda job: (rules.index(job.job), job.model, job.setting or ""))
        return [*planned, _statistics(study, dag, set(dag.needrun_jobs()) - set(jobs))]


def _statistics(parent: Study, dag: Any, jobs: set[Any]) -> Planned:
    """Estimate the jobs that load no model: their share of the cores, or their longest chain."""
    seconds = {
        job: costs.statistics_seconds(*parent.owner(job.rule.name), job.wildcards, counted=True)
        for job in jobs
    }

    @cache
    def chain(job: Any) -> float:
        before = max(map(chain, dag.dependencies[job]), default=0)
        return before + seconds.get(job, 0) / max(job.threads, 1)

    whole = max([sum(seconds.values()) / (os.cpu_count() or 1), *map(chain, jobs)])
    return Planned("statistics", round(whole, 1), up_to_date=not jobs)


def _planned(parent: Study, job: Any, counted: set[tuple[str, str]], *, outdated: bool) -> Planned:
    """`counted` holds the sources and revisions whose download an earlier job has counted."""
    (study, rule), wildcards = parent.owner(job.rule.name), job.wildcards
    entry, parts = study.model(wildcards), costs.work(study, rule, counted=True)
    requests = sum(part.requests for part in parts)
    states = costs.state_bytes(study, costs.counted_config(study), rule, wildcards.model)
    downloads = outdated and not entry.endpoint and (entry.source, entry.revision) not in counted
    if downloads:
        counted.add((entry.source, entry.revision))
    return Planned(
        job=rule,
        model=wildcards.model,
        setting=wildcards.get("setting"),
        requests=requests,
        tokens=costs.tokens(parts, entry),
        disk_bytes=states + BYTES_A_REPLY * requests,
        download_bytes=hub.download_size(entry) if downloads else 0,
        gpus=study.model_gpus(wildcards),
        gpu_bytes=costs.gpu_bytes(study, wildcards),
        seconds=round(costs.seconds(study, wildcards, parts, _cpu_rate), 1) if outdated else 0,
        up_to_date=not outdated,
        variant=study.variant.name if study.variant else None,
    )


@contextmanager
def _workflow(configfiles: Sequence[Path], targets: Sequence[str]) -> Iterator[Any]:
    if missing := [str(path) for path in configfiles if not path.is_file()]:
        raise InputError(f"There is no config file {missing[0]}.")
    with SnakemakeApi(OutputSettings(quiet={Quietness.ALL}, enable_file_logging=False)) as api:
        try:
            opened = api.workflow(
                ResourceSettings(cores=os.cpu_count()),
                ConfigSettings(configfiles=list(configfiles)),
                snakefile=ROOT / "Snakefile",
            )
            opened.dag(DAGSettings(targets=frozenset(targets)))
            workflow = patches.with_jobs_planned(opened)
        except WorkflowError as error:
            raise InputError(str(error)) from None
        yield workflow


def _cpu_rate(dtype: str, hidden: int) -> float:
    from numlens.lm.local.kernels import product_rate  # torch is slow to import

    return product_rate(dtype, hidden)

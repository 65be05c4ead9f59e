"""What a study would ask of its models. The real jobs run in a scratch folder, without weights."""

import logging
import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from graphlib import TopologicalSorter
from pathlib import Path
from typing import Any

from snakemake.api import SnakemakeApi
from snakemake.exceptions import WorkflowError
from snakemake.settings.enums import Quietness
from snakemake.settings.types import ConfigSettings, DAGSettings, OutputSettings, ResourceSettings

from numlens.errors import InputError
from numlens.jobs import patches
from numlens.jobs.launch import AFTER, call_of
from numlens.jobs.runner import call
from numlens.lm.counting import Uncomputed
from numlens.lm.settings import Load, Tally
from numlens.paths import ROOT
from numlens.store.replies import CACHE
from numlens.study import costs, shards
from numlens.study.catalog import MODEL_JOBS
from numlens.study.config import Study

# They need the network, or the weights.
NEVER_REHEARSED = {"download_corpus", "crawl_wikidata"}
NEVER_REHEARSED |= {rule for rule, job in MODEL_JOBS.items() if job.makes_weights}
BYTES_A_REPLY = 200  # in the cache and in the study

LENGTHS = "the length of answers is guessed"
BY_CONFIG = (
    "it goes by the config alone, as it needs facts, replies or repairs that are not there yet"
)


@dataclass(frozen=True)
class Planned:
    job: str
    model: str
    setting: str | None
    requests: int
    tokens: int
    cached_tokens: int
    prompt_length: int  # the mean in tokens, of the prompts that are counted and not cached
    disk_bytes: int
    gpu_bytes: int
    seconds: float
    up_to_date: bool
    estimate: str | None  # why the counts are not exact; memory and time never are
    variant: str | None = None  # in a sweep


def plan(configfiles: Sequence[Path], targets: Sequence[str] = ()) -> list[Planned]:
    with (
        _without_warnings(),  # the run itself will give them
        _workflow(configfiles, targets) as workflow,
        # On the cache's disk, so that states can be linked.
        tempfile.TemporaryDirectory(
            prefix=".plan-", dir=CACHE if CACHE.exists() else None
        ) as scratch,
    ):
        return list(_Rehearsal(workflow.globals["STUDY"], workflow.dag, Path(scratch)).jobs())


@contextmanager
def _without_warnings() -> Iterator[None]:
    logger = logging.getLogger("numlens")
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        yield
    finally:
        logger.setLevel(level)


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


class _Rehearsal:
    """Runs a study's jobs until each needs a reply that the cache lacks."""

    def __init__(self, study: Study, dag: Any, scratch: Path) -> None:
        self._study, self._dag, self._scratch = study, dag, scratch
        self._moved: dict[str, str] = {}  # outputs that were made in the scratch folder
        self._absent: set[str] = set()

    def jobs(self) -> Iterator[Planned]:
        before = {
            job: list(self._dag.dependencies[job]) for job in sorted(self._dag.jobs, key=_label)
        }
        order, read = list(TopologicalSorter(before).static_order()), set[str]()
        wanted = set()
        for job in reversed(order):
            if self._rule(job) in MODEL_JOBS or read.intersection(job.output):
                wanted.add(job)
                read.update(_needed(job))
        for job in filter(wanted.__contains__, order):
            if self._rule(job) in MODEL_JOBS:
                is_read = any(path in read for path in job.output if path.is_directory)
                tally = Tally(needs_states=self._dag.needrun(job) and is_read)
                yield self._planned(job, tally if self._run(job, tally) else None)
            elif self._dag.needrun(job):
                self._run(job)

    def _rule(self, job: Any) -> str:
        return self._study.owner(job.rule.name)[1]

    def _run(self, job: Any, tally: Tally | None = None) -> bool:
        """Say whether the job could begin. What it asks of its model is added to the tally."""
        renewed = job.output if self._dag.needrun(job) else ()
        present = (path in self._moved or Path(path).exists() for path in _needed(job))
        if self._rule(job) in NEVER_REHEARSED or self._absent & _needed(job) or not all(present):
            self._absent.update(renewed)
            return False
        if job.rule.name.endswith(shards.SUFFIX):  # the whole job counts their requests
            self._moved |= {path: path for path in job.output}
            return True
        described = call_of(job.rule).whole(job)  # type: ignore[union-attr]
        settings = described.settings | described.untracked
        if self._rule(job) == "fetch_model":
            settings["only_plan"] = True
        if tally is not None:
            settings["placement"]["tally"] = tally
        outputs = {key: self._scratch / path for key, path in described.output.items()}
        for path in outputs.values():
            path.parent.mkdir(parents=True, exist_ok=True)
        try:
            call(
                described.function,
                {key: self._place(paths) for key, paths in described.input.items()},
                outputs,
                settings,
            )
            self._moved |= {path: str(self._scratch / path) for path in renewed}
        except Uncomputed:
            self._absent.update(renewed)
        return True

    def _place(self, paths: Any) -> Any:
        return (
            self._moved.get(paths, paths)
            if isinstance(paths, str)
            else list(map(self._place, paths))
        )

    def _planned(self, job: Any, tally: Tally | None) -> Planned:
        (study, rule), done = self._study.owner(job.rule.name), not self._dag.needrun(job)
        if tally is None:
            requests, tokens = costs.rough_work(study, rule)
            tally = Tally(False, requests, tokens, Load(tokens), costs.state_bytes(study, job))
            estimate: str | None = BY_CONFIG
        else:
            estimate = LENGTHS if tally.guesses_lengths else None
        missing = Load(0) if done else tally.missing
        return Planned(
            job=rule,
            model=job.wildcards.model,
            setting=job.wildcards.get("setting"),
            requests=tally.requests,
            tokens=tally.tokens,
            cached_tokens=tally.tokens - missing.tokens,
            prompt_length=missing.prompt_length,
            disk_bytes=tally.state_bytes + BYTES_A_REPLY * tally.requests,
            gpu_bytes=costs.gpu_bytes(study, job.wildcards),
            seconds=round(costs.seconds(study, job.wildcards, missing, cpu_rate), 1),
            up_to_date=done,
            estimate=estimate,
            variant=study.variant.name if study.variant else None,
        )


def _needed(job: Any) -> set[str]:
    """Leave out the inputs that only put jobs in order."""
    return set(job.input) - set(job.input.get(AFTER, ()))


def _label(job: Any) -> tuple[str, ...]:
    return job.rule.name, *job.wildcards


def cpu_rate(dtype: str, hidden: int) -> float:
    from numlens.lm.local.kernels import product_rate  # torch is slow to import

    return product_rate(dtype, hidden)

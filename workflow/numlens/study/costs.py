"""The one estimate of a job's cost, for the plan, the time left and Slurm's time limit."""

import logging
import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from types import SimpleNamespace
from typing import Any

from msgspec.structs import replace

from numlens.config import Config, Model, Sizes
from numlens.errors import InputError
from numlens.experiments.declaration import Work
from numlens.lm.local import hub
from numlens.study.catalog import MODEL_JOBS, OPERATIONS
from numlens.study.config import Study
from numlens.study.shards import SUFFIX

GPU_RATE = 125e12  # operations a second: 40% of an A100's in bfloat16
SERVED_RATE = 60  # tokens a second for each request at once, which is only a guess
CORE_RATE, FLOAT64_CORE_RATE = 100e9, 50e9
JOB_SECONDS, REQUEST_SECONDS = 1, 4e-4  # for a job's start and files, and a request's bookkeeping
# On a CPU: the shares of a timed product's rate that a pass's products and its attention reach,
# and the operations that would take as long as all else does, for each number of a state.
PRODUCT_SHARE, ATTENTION_SHARE, OTHER_OPERATIONS = 0.8, 0.5, 4000
STEP_BYTES_A_SECOND = 8e9  # of weights, which a CPU reads once in each step, however few its rows
START_SECONDS, LOADED_BYTES_A_SECOND = 3, 1e9
WORKING_SPACE = 1.15  # for a pass's activations and keys, beside the weights
SIDE_BY_SIDE = 2  # jobs of statistics that are usually ready at once
MARGIN, LEAST_MINUTES, UNKNOWN_MINUTES = 3, 15, 120  # of a time limit

Rate = Callable[[str, int], float]  # operations a second, for a dtype and a hidden size

shape = cache(hub.shape)


@cache
def counted_config(study: Study) -> Config:
    """Return the config with the splits' real sizes, if its tables are here to be counted."""
    config = study.config
    if not study.uses_facts or study.fetched_sources():
        return config
    from numlens.data.jobs import split_sources  # pandas is slow to import

    with _without_warnings():
        counts = split_sources({}, study.data())[0]["split"].value_counts()
    sizes = {
        s: math.ceil(counts.get(s, 0) / len(config.attributes)) for s in Sizes.__struct_fields__
    }
    return replace(config, data=replace(config.data, sizes=Sizes(**sizes)))


@cache
def work(study: Study, rule: str, *, counted: bool = False) -> list[Work]:
    """Return what a rule asks of each model. Unless `counted`, `data.sizes` stand for the facts."""
    with _without_warnings():
        return list(MODEL_JOBS[rule].work(counted_config(study) if counted else study.config))


def is_main(rule: str, wildcards: Any) -> bool:
    """Say whether this is a model's job that does its rule's `work`."""
    return rule in MODEL_JOBS and MODEL_JOBS[rule].main.items() <= dict(wildcards).items()


def tokens(parts: Sequence[Work], entry: Model) -> int:
    """Return the tokens that a model computes. A server is sent each prompt whole."""
    served = bool(entry.endpoint)
    return round(sum(p.requests * (p.tokens_each + served * p.shared_tokens) for p in parts))


def state_bytes(study: Study, config: Config, rule: str, model: str) -> int:
    """Return the bytes of a job's saved states, at the sizes in `config`."""
    entry = config.model_catalog[model]
    if entry.endpoint or not (prompts := MODEL_JOBS[rule].prompts):
        return 0
    dtype: str = config.activations.dtype
    if dtype == "auto":
        dtype = study.model_settings(SimpleNamespace(model=model)).dtype
    count = prompts(config, config.most_facts() * len(config.attributes))
    return count * hub.state_size(entry) * _bytes_each(entry, dtype)


def _bytes_each(entry: Model, dtype: str) -> int:
    return {"auto": shape(entry).bytes_each, "float32": 4}.get(dtype, 2)


def weight_bytes(entry: Model, dtype: str) -> int:
    size = shape(entry)
    return (size.block_weights + 2 * size.head_weights) * _bytes_each(entry, dtype)


def gpu_bytes(study: Study, wildcards: Any) -> int:
    if not study.model_gpus(wildcards):
        return 0
    dtype = study.model_settings(wildcards).dtype
    return round(WORKING_SPACE * weight_bytes(study.model(wildcards), dtype))


def seconds(study: Study, wildcards: Any, parts: Sequence[Work], cpu_rate: Rate) -> float:
    """Return the time to load the model and do this work."""
    entry = study.model(wildcards)
    if not (computed := tokens(parts, entry)):
        return 0
    if entry.endpoint:
        return computed / SERVED_RATE / entry.concurrency
    size, dtype = shape(entry), study.model_settings(wildcards).dtype
    numbers = size.layers * size.hidden  # in a token's states
    attended = sum(
        p.requests * p.tokens_each * (p.shared_tokens + p.tokens_each / 2) for p in parts
    )
    products, attention = 2 * size.block_weights * computed, 4 * numbers * attended
    if study.model_gpus(wildcards):
        computing = (products + attention) / GPU_RATE
    else:
        others = attention / ATTENTION_SHARE + OTHER_OPERATIONS * numbers * computed
        computing = products / (PRODUCT_SHARE * cpu_rate(dtype, size.hidden))
        computing += others / cpu_rate("float32", size.hidden)
        computing += max(p.steps for p in parts) * weight_bytes(entry, dtype) / STEP_BYTES_A_SECOND
    computing += REQUEST_SECONDS * sum(p.requests for p in parts)
    return START_SECONDS + weight_bytes(entry, "auto") / LOADED_BYTES_A_SECOND + computing


def statistics_seconds(study: Study, rule: str, wildcards: Any, *, counted: bool = False) -> float:
    """Return the processor time of a job that loads no model."""
    if rule not in OPERATIONS:
        return JOB_SECONDS
    size, config = shape(study.model(wildcards)), counted_config(study) if counted else study.config
    return JOB_SECONDS + OPERATIONS[rule](config, size.layers + 1, size.hidden) / FLOAT64_CORE_RATE


def guess_seconds(study: Study, cores: int, job: Any) -> float:
    """Guess a job's share of a run's time. The console corrects it as it goes."""
    study, name = study.owner(job.rule.name)
    rule = name.removesuffix(SUFFIX)
    with suppress(InputError):  # which a job will explain
        if not is_main(rule, job.wildcards):
            return statistics_seconds(study, rule, job.wildcards) / min(cores, SIDE_BY_SIDE)
        if rule != name or study.model(job.wildcards).shards == 1:
            return JOB_SECONDS + _share_seconds(study, rule, job.wildcards, job.threads)
    return JOB_SECONDS


def time_limit(study: Study, rule: str, wildcards: Any, *, whole: bool = False) -> int:
    """Return the minutes to ask a cluster for. A job that runs out goes on in its next attempt."""
    entry = study.model(wildcards)
    # A dry run fetches nothing.
    if entry.runtime or rule not in MODEL_JOBS or entry.endpoint or not hub.is_config_local(entry):
        return entry.runtime or UNKNOWN_MINUTES
    try:
        spent = _share_seconds(study, rule, wildcards, 2) * (entry.shards if whole else 1)
    except InputError:  # which the job that reads the table will explain
        return UNKNOWN_MINUTES
    return LEAST_MINUTES + math.ceil(MARGIN * spent / 60)


def _share_seconds(study: Study, rule: str, wildcards: Any, threads: int) -> float:
    whole = seconds(study, wildcards, work(study, rule), lambda *_: CORE_RATE * threads)
    return whole / study.model(wildcards).shards


@contextmanager
def _without_warnings() -> Iterator[None]:
    """Silence the reading of a table, whose own job gives the warnings."""
    logger = logging.getLogger("numlens")
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        yield
    finally:
        logger.setLevel(level)

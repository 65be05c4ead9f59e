"""What a model's job costs in time and memory, roughly."""

import math
from collections.abc import Callable
from functools import cache
from typing import Any

from numlens.config import Model
from numlens.errors import InputError
from numlens.lm.local import hub
from numlens.lm.settings import Load
from numlens.study.catalog import MODEL_JOBS
from numlens.study.config import Study
from numlens.study.shards import SUFFIX

GPU_RATE = 125e12  # operations a second: 40% of an A100's in bfloat16
SERVED_RATE = 60  # tokens a second for each request at once, which is only a guess
CORE_RATE = 100e9
# On a CPU: the shares of a timed product's rate that a pass's products and its attention reach,
# and the operations that would take as long as all else does, for each number of a state.
PRODUCT_SHARE, ATTENTION_SHARE, OTHER_OPERATIONS = 0.8, 0.5, 4000
STEP_BYTES_A_SECOND = 8e9  # of weights, which a CPU reads once in each step, however few its rows
START_SECONDS, LOADED_BYTES_A_SECOND = 3, 1e9
WORKING_SPACE = 1.15  # for a pass's activations and keys, beside the weights
MARGIN, LEAST_MINUTES, UNKNOWN_MINUTES = 3, 15, 120  # of a time limit

Rate = Callable[[str, int], float]  # operations a second, for a dtype and a hidden size

shape = cache(hub.shape)


def rough_work(study: Study, rule: str) -> tuple[int, int]:
    """Return a job's requests and tokens, going by the config alone."""
    parts = list(MODEL_JOBS[rule].work(study.config))
    return sum(part.requests for part in parts), round(sum(n * each for n, each in parts))


def state_bytes(study: Study, job: Any) -> int:
    """Return the most that a job's states can take, going by the config alone."""
    config, prompts = study.config, MODEL_JOBS[study.owner(job.rule.name)[1]].prompts
    if not prompts or study.model(job.wildcards).endpoint:
        return 0
    count = prompts(config, config.most_facts() * len(config.attributes))
    size = shape(study.model(job.wildcards))
    bytes_each = 4 if config.activations.dtype == "float32" else 2
    return count * (size.layers + 1) * size.hidden * bytes_each


def weight_bytes(entry: Model, dtype: str) -> int:
    size = shape(entry)
    each = {"auto": size.bytes_each, "float32": 4}.get(dtype, 2)
    return (size.block_weights + 2 * size.head_weights) * each


def gpu_bytes(study: Study, wildcards: Any) -> int:
    if not study.model_gpus(wildcards):
        return 0
    dtype = study.model_settings(wildcards).dtype
    return round(WORKING_SPACE * weight_bytes(study.model(wildcards), dtype))


def seconds(study: Study, wildcards: Any, load: Load, cpu_rate: Rate) -> float:
    """Return the time to load the model and compute this much."""
    entry = study.model(wildcards)
    if not load.tokens:
        return 0
    if entry.endpoint:
        return load.tokens / SERVED_RATE / entry.concurrency
    size, dtype = shape(entry), study.model_settings(wildcards).dtype
    numbers = size.layers * size.hidden  # in a token's states
    products, attention = 2 * size.block_weights * load.tokens, 4 * numbers * load.attended
    if study.model_gpus(wildcards):
        computing = (products + attention) / GPU_RATE
    else:
        others = attention / ATTENTION_SHARE + OTHER_OPERATIONS * numbers * load.tokens
        computing = products / (PRODUCT_SHARE * cpu_rate(dtype, size.hidden))
        computing += others / cpu_rate("float32", size.hidden)
        computing += load.steps * weight_bytes(entry, dtype) / STEP_BYTES_A_SECOND
    return START_SECONDS + weight_bytes(entry, "auto") / LOADED_BYTES_A_SECOND + computing


def guess_seconds(study: Study, job: Any) -> float:
    """Return a first guess for any of Snakemake's jobs, which the console corrects as it goes."""
    study, name = study.owner(job.rule.name)
    rule = name.removesuffix(SUFFIX)
    if rule not in MODEL_JOBS or (rule == name and study.model(job.wildcards).shards > 1):
        return 1
    try:
        return 1 + _share_seconds(study, rule, job.wildcards, job.threads)
    except InputError:
        return 1


def time_limit(study: Study, rule: str, wildcards: Any, *, whole: bool = False) -> int:
    """Return the minutes to ask a cluster for. A job that runs out goes on in its next attempt."""
    entry = study.model(wildcards)
    # A dry run fetches nothing.
    if entry.runtime or rule not in MODEL_JOBS or entry.endpoint or not hub.is_at_hand(entry):
        return entry.runtime or UNKNOWN_MINUTES
    spent = _share_seconds(study, rule, wildcards, 2) * (entry.shards if whole else 1)
    return LEAST_MINUTES + math.ceil(MARGIN * spent / 60)


def _share_seconds(study: Study, rule: str, wildcards: Any, threads: int) -> float:
    tokens = rough_work(study, rule)[1] // study.model(wildcards).shards
    return seconds(study, wildcards, Load(tokens), lambda *_: CORE_RATE * threads)

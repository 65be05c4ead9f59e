"""Spread a model's job over several. Each fills the cache, from which the whole job then reads."""

import shutil
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from numlens.lm.settings import EmptyShard
from numlens.paths import Inputs, Outputs

SUFFIX = "_shard"


def marker(rule: Any) -> str:
    """Return the pattern of the file that says that one of a rule's shards is done."""
    wildcards = "/".join(f"{{{name}}}" for name in sorted(rule.wildcard_names))
    return f"shards/{rule.name.rpartition('__')[2]}/{wildcards}/{{shard}}-of-{{shards}}"


def markers(rule: Any, results: str, count: Callable[[Any], int]) -> Callable[[Any], list[str]]:
    def paths(wildcards: Any) -> list[str]:
        pattern, shards = f"{results}/{marker(rule)}", count(wildcards)
        numbers = range(1, shards + 1) if shards > 1 else ()
        return [pattern.format(**wildcards, shard=shard, shards=shards) for shard in numbers]

    return paths


def settings(rule: Any) -> dict[str, Any]:
    """Return the settings of `answer_shard`, from the rule of the whole job."""
    whole = rule.params.call
    return {
        "job": whole.function,
        "settings": whole.values,
        "outputs": {key: Path(path).name for key, path in rule.output.items()},
        "shard": lambda w: (int(w.shard), int(w.shards)),
        "uses": whole.modules,
    }


def answer_shard(
    input: Inputs,
    output: Outputs,
    *,
    job: str,
    settings: dict[str, Any],
    outputs: dict[str, str],
    shard: list[int],
    placement: dict[str, Any],
) -> None:
    """Run a model's job on one share of its prompts, and keep only what that caches."""
    from numlens.jobs.runner import call

    # Beside the results, so that states can be linked into the cache.
    scratch = output["done"].with_name(".scratch-{}-of-{}".format(*shard))
    shutil.rmtree(scratch, ignore_errors=True)  # left by a killed job
    scratch.mkdir()
    paths = {key: scratch / f"{key}-{name}" for key, name in outputs.items()}
    files = {k: list(map(str, v)) if isinstance(v, list) else str(v) for k, v in input.items()}
    placement = placement | {"shard": (shard[0] - 1, shard[1])}
    with suppress(EmptyShard):
        call(job, files, paths, settings | {"placement": placement})
    shutil.rmtree(scratch)
    output["done"].touch()

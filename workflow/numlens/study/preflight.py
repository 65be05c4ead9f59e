"""A quick look, before any job starts, for all that would stop the jobs that are about to run."""

import os
import shutil
import subprocess
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Any

from numlens.errors import InputError
from numlens.lm.local import hub
from numlens.lm.local.support import refusal
from numlens.study import costs
from numlens.study.catalog import MODEL_JOBS
from numlens.study.config import Study
from numlens.study.resources import Site

MODEL_RULES = tuple(MODEL_JOBS)
SAVING_RULES = tuple(rule for rule, job in MODEL_JOBS.items() if job.prompts)
NO_GPUS = "Use a cluster, or set `device: cpu` in its `model_catalog` entry."
DEMO = (
    "The default study is the paper's, for a cluster with GPUs: add `--profile slurm`. "
    "On a laptop, start with `make demo` or `numlens demo`."
)


def preflight(
    study: Study, jobs: Iterable[Any], *, cluster: bool, site: Site | None = None
) -> str | None:
    """Return one message that lists every problem, or None. Redrawing a figure checks nothing."""
    pending: dict[Study, list[tuple[str, str]]] = {}
    for job in jobs:
        owner, rule = study.owner(job.rule.name)
        pending.setdefault(owner, []).append((rule, job.wildcards.get("model")))
    by_study = (
        _problems(owner, rules, site or Site(), cluster) for owner, rules in pending.items()
    )
    problems = list(dict.fromkeys(chain.from_iterable(by_study)))
    if not problems:
        return None
    on_a_laptop = study.config.study == "paper" and any(NO_GPUS in line for line in problems)
    message = "The study cannot start:\n- " + "\n- ".join(problems)
    return f"{message}\n\n{DEMO}" if on_a_laptop else message


def _problems(
    study: Study, pending: list[tuple[str, str]], site: Site, cluster: bool
) -> Iterator[str]:
    if any(rule == "crawl_wikidata" for rule, _ in pending):
        yield from contact_problems(study)
    rules = {name: [r for r, model in pending if model == name] for name in study.local_models}
    for name, its_rules in rules.items():
        if set(its_rules) & set(MODEL_RULES):
            yield from gpu_problems(study, name, site, cluster=cluster)
        if set(its_rules) & {"fetch_model", *MODEL_RULES}:
            yield from model_problems(study, name)
    yield from disk_problems(study, rules)


def contact_problems(study: Study) -> Iterator[str]:
    if not study.connection().contact:
        yield (
            "Wikidata asks who is crawling. Set `wikidata.contact`, or NUMLENS_CONTACT, to your "
            "email address or a URL."
        )


def model_problems(study: Study, name: str) -> Iterator[str]:
    """Yield why a model cannot be had, or cannot run. Of a served one, only a reply can tell."""
    if study.config.model_catalog[name].endpoint:
        return
    try:
        entry = hub.resolve_adapter_base(study.config.model_catalog[name])
        configs = hub.read_config(entry.source, entry.revision), hub.adapter_config(entry)
        why = refusal(*configs, gpus=0 if entry.device == "cpu" else entry.gpus)
    except InputError as error:
        why = str(error)
    if why:
        yield f"{name}: {why}"


def gpu_problems(study: Study, name: str, site: Site, *, cluster: bool) -> Iterator[str]:
    entry = study.config.model_catalog[name]
    if entry.device == "cpu" or not entry.gpus:
        return
    if not cluster and entry.gpus > local_gpus():
        yield f"{name} needs {entry.gpus} GPU(s), and this machine has {local_gpus()}. {NO_GPUS}"
        return
    card = float(site.gpu_memory_gb or 0) * 2**30 if cluster else _largest_gpu()
    if not card or entry.offload_above_mb or any(model_problems(study, name)):
        return
    from numlens.lm.local.memory import FREE_SHARE, gpu_fit_error  # torch is slow to import

    base = hub.resolve_adapter_base(entry)
    config = hub.read_config(base.source, base.revision)
    if why := gpu_fit_error(config, entry.dtype, [FREE_SHARE * card] * entry.gpus):
        yield f"{name}: {why}"


def disk_problems(study: Study, rules: Mapping[str, Sequence[str]]) -> Iterator[str]:
    """Yield what the disks have no room for. `rules` lists each model's pending jobs."""
    download, saving = 0, []
    for name, pending in rules.items():
        entry = study.config.model_catalog[name]
        with suppress(InputError):  # which `model_problems` gives
            download += hub.download_size(entry) if "fetch_model" in pending else 0
            saving += [(r, name) for r in pending if r in SAVING_RULES and hub.state_size(entry)]
    if not download and not saving:
        return
    results, cache = _existing(Path("results", study.config.study)), _existing(hub.cache_folder())
    free = shutil.disk_usage(results).free
    if download > (room := shutil.disk_usage(cache).free):
        yield (
            f"The weights need {download / 1e9:.1f} GB under {cache}, which has {room / 1e9:.1f} "
            "GB free. Point HF_HOME at a larger disk."
        )
    elif results.stat().st_dev == cache.stat().st_dev:
        free -= download

    try:
        needed = sum(costs.state_bytes(study, study.config, *job) for job in saving)
        if needed > free:  # `data.sizes` are upper limits
            counted = costs.counted_config(study)
            needed = sum(costs.state_bytes(study, counted, *job) for job in saving)
    except InputError:  # which the job that reads the table will explain
        return
    if needed > free:
        yield (
            f"The activations need up to {needed / 1e9:.1f} GB under results/, which has "
            f"{free / 1e9:.1f} GB for them. Link results/ to a larger disk, lower `data.sizes` or, "
            "for a model in float32, set `activations.dtype` to float16."
        )


def ask_driver(*arguments: str) -> str:
    """Return what nvidia-smi says, or nothing on a machine without it."""
    if not shutil.which("nvidia-smi"):
        return ""
    return subprocess.run(["nvidia-smi", *arguments], capture_output=True, text=True).stdout


def _largest_gpu() -> float:
    sizes = ask_driver("--query-gpu=memory.total", "--format=csv,noheader,nounits").split()
    return 2**20 * max((int(size) for size in sizes if size.isdecimal()), default=0)


def local_gpus() -> int:
    count = sum(line.startswith("GPU") for line in ask_driver("-L").splitlines())
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    if visible is None:
        return count
    return min(count, sum(name.strip() not in ("", "-1") for name in visible.split(",")))


def _existing(path: Path) -> Path:
    return next(folder for folder in (path, *path.resolve().parents) if folder.exists())

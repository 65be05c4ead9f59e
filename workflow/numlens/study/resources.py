"""What each job asks of a cluster, in the terms of the site's own file."""

import re
import shlex
from collections.abc import Callable
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import yaml

from numlens.errors import InputError
from numlens.settings import suggest
from numlens.study import costs
from numlens.study.config import Study

SITE_FILE = Path("slurm/site.yaml")


@dataclass(frozen=True)
class Site:
    account: str | None = None
    cpu_partition: str | None = None
    gpu_partition: str | None = None
    gpu_style: str = "gpu"
    gpu_model: str | None = None
    gpu_memory_gb: str | None = None
    constraint: str | None = None
    qos: str | None = None
    extra: str | None = None
    gpu_constraint: str | None = None
    gpu_qos: str | None = None
    gpu_extra: str | None = None

    @classmethod
    def read(cls) -> "Site":
        if not SITE_FILE.exists():
            return cls()
        try:
            entries = dict(yaml.safe_load(SITE_FILE.read_bytes()) or {})
        except (yaml.YAMLError, TypeError, ValueError) as error:
            raise InputError(f"{SITE_FILE} is not a list of `key: value` lines: {error}") from None
        keys = [field.name for field in fields(cls)]
        for key in entries:
            if key not in keys:
                raise InputError(f"{SITE_FILE}: unknown key `{key}`. {suggest(key, keys)}")
            if isinstance(entries[key], list | dict):
                raise InputError(f"{SITE_FILE}: `{key}` must be one text, as sbatch takes it.")
        site = cls(**{key: str(value) for key, value in entries.items() if value is not None})
        if site.gpu_style not in ("gpu", "gres"):
            raise InputError(f"{SITE_FILE}: `gpu_style` must be gpu or gres.")
        if not re.fullmatch(r"[\w.+-]+", site.gpu_model or "any"):
            raise InputError(f"{SITE_FILE}: `gpu_model` must be one name, such as a100-80gb.")
        if not re.fullmatch(r"\d+(\.\d*)?", site.gpu_memory_gb or "0"):
            raise InputError(f"{SITE_FILE}: `gpu_memory_gb` must be a number, such as 80.")
        for key in ("extra", "gpu_extra"):
            if flags := getattr(site, key):
                _check_flags(key, flags)
        return site

    def placed(self, *, gpu: bool) -> dict[str, Any]:
        """Return where a job goes, by the names of the Slurm executor's resources."""
        extra = " ".join(filter(None, [self.extra, self.gpu_extra if gpu else None]))
        return {
            "slurm_account": self.account,
            "slurm_partition": self.gpu_partition if gpu else self.cpu_partition,
            "constraint": (gpu and self.gpu_constraint) or self.constraint,
            "qos": (gpu and self.gpu_qos) or self.qos,
            "slurm_extra": shlex.join(extra.split()) or None,
        }

    def cpu_job(self) -> dict[str, Any]:
        return {
            "mem_mb": lambda wildcards, threads, attempt: (7000 + 1000 * threads) * attempt,
            "runtime": lambda wildcards, attempt: 60 * attempt,
            **_given(**self.placed(gpu=False)),
        }

    def model_job(
        self, study: Study, rule: str = "", *, shard: bool = False, whole: bool = False
    ) -> dict[str, Any]:
        """Return the resources of a rule that loads a model.

        `rule` names the job whose work sets the time limit, if it is not the caller's own. A
        `whole` job has no shards, whatever its model's entry says.
        """

        def gpus(wildcards: Any, attempt: int) -> int:
            # After its shards a job only reads the cache, unless that has been cleared meanwhile.
            entry = study.model(wildcards)
            only_gathers = entry.shards > 1 and not (shard or whole) and attempt == 1
            return 0 if only_gathers or entry.endpoint else entry.gpus

        def runtime(wildcards: Any, rulename: str, attempt: int) -> int:
            name, alone = rule or study.owner(rulename)[1], whole or (not shard and attempt > 1)
            return costs.time_limit(study, name, wildcards, whole=alone) * attempt

        memory = {
            "mem_mb": lambda wildcards, attempt: _grown(study.model(wildcards).mem_mb, attempt)
        }
        return {**memory, "runtime": runtime, **self.with_gpus(gpus)}

    def with_gpus(self, gpus: Callable[[Any, int], int]) -> dict[str, Any]:
        """Return the resources of a job whose GPUs depend on its wildcards and its attempt."""

        def asked(count: int) -> dict[str, Any]:
            kind = self.gpu_model if count else None
            gres = ":".join(filter(None, ["gpu", kind, str(count)])) if count else None
            style = (
                {"gres": gres} if self.gpu_style == "gres" else {"gpu": count, "gpu_model": kind}
            )
            return self.placed(gpu=bool(count)) | style | {"nodes": 1}  # or GPUs may be on several

        def resource(key: str) -> Callable[..., Any]:
            return lambda wildcards, attempt: asked(gpus(wildcards, attempt))[key]

        return {key: resource(key) for key in _given(**asked(0)) | _given(**asked(1))}


def _check_flags(key: str, flags: str) -> None:
    from snakemake_executor_plugin_slurm.validation import get_forbidden_slurm_options

    if re.search("['\"]", flags):
        raise InputError(f"{SITE_FILE}: `{key}` must be flags without quotes, as in --exclude=n1.")
    for pattern, what in get_forbidden_slurm_options().items():
        if re.search(pattern, flags):
            raise InputError(f"{SITE_FILE}: `{key}` cannot set the {what}, as Snakemake does that.")


def _grown(memory: int, attempt: int) -> int:
    return memory * (attempt + 1) // 2


def _given(**resources: str | None) -> dict[str, str]:
    return {key: value for key, value in resources.items() if value}

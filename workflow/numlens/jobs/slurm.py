"""Workarounds for Snakemake's Slurm executor."""

import os
import shlex
import subprocess
from collections.abc import Mapping
from typing import Any

# Slurm may requeue a job from these, and then it is pending again within seconds.
LIMBO = ("PREEMPTED", "NODE_FAIL")
ENDED_BADLY = ("BOOT_FAIL", "CANCELLED", "DEADLINE", "FAILED", "OUT_OF_MEMORY", "TIMEOUT", *LIMBO)
SITE_VARIABLES = ("SLURM_CONF", "SLURM_CONF_SERVER")
QUERY_SECONDS = 60


class Watch:
    """Resolves the state of each job that the executor would otherwise wait on for ever."""

    def __init__(self) -> None:
        self.active: list[str] = []  # the ids of the jobs that the run waits on
        self._earlier: dict[str, str] = {}

    def settled(self, listed: Mapping[str, str]) -> dict[str, str]:
        """Return the states that `squeue` listed, with an end for jobs that are stuck or gone."""
        states = dict(listed)
        for job in self.active:
            if job not in listed:
                states[job] = _state_of_unlisted(job)
            elif listed[job] in LIMBO and self._earlier.get(job) == listed[job]:
                states[job] = "FAILED"
        self._earlier = dict(listed)
        return states


def _state_of_unlisted(job: str) -> str:
    """Look up a job. Slurm forgets it `MinJobAge` after its end, which may be between two polls."""
    queued = _query("squeue", "--all", "--states=all", "--noheader", "--format=%T", "--jobs", job)
    if queued.stdout.strip():  # as in a hidden partition
        return queued.stdout.split()[0]
    if queued.returncode and "Invalid job id" not in queued.stderr:
        return "RUNNING"  # Slurm did not answer, so ask again at the next poll
    recorded = _query("sacct", "--noheader", "--parsable2", "-X", "--format=State", "--jobs", job)
    # Where accounting is off, the outputs decide: Snakemake fails a job that has not made them.
    return "FAILED" if recorded.stdout.strip().startswith(ENDED_BADLY) else "COMPLETED"


def _query(*command: str) -> subprocess.CompletedProcess[str]:
    try:
        return subprocess.run(command, capture_output=True, text=True, timeout=QUERY_SECONDS)
    except (OSError, subprocess.TimeoutExpired) as error:
        return subprocess.CompletedProcess(command, 1, "", str(error))


def site_variables() -> dict[str, str]:
    """Return the variables by which Slurm's commands find the cluster, at sites that set them."""
    return {name: os.environ[name] for name in SITE_VARIABLES if name in os.environ}


def gpu_flags(job: Any) -> str:
    """Return sbatch's flags for a job's GPUs. The executor refuses a type such as a100-80gb."""
    gres, kind, count = map(job.resources.get, ("gres", "gpu_model", "gpu"))
    flags = [f"--gres={gres}"] if gres else []
    if kind or count:
        flags.append(f"--gpus={kind}:{count or 1}" if kind else f"--gpus={count}")
    return "".join(f" {shlex.quote(flag)}" for flag in flags)

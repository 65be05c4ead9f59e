"""Run the real workflow in a scratch folder, and watch its processes."""

import json
import os
import re
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

import psutil
import yaml

from numlens.jobs.warm import SWITCH
from numlens.paths import ROOT
from timing import timed

RELEASE = "38cc2cc"
AGAINST_RELEASE = "The last release"


@cache
def _scratch() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory()


@cache
def release() -> Path:
    """Return a checkout of the last release, to be run with today's libraries."""
    archive = subprocess.check_output(["git", "archive", RELEASE], cwd=ROOT)
    subprocess.run(["tar", "-x"], input=archive, cwd=_scratch().name, check=True)
    return Path(_scratch().name)


def numlens(*arguments: object, source: Path = ROOT) -> list[str]:
    """Return the command `numlens`, as the checkout at `source` has it."""
    program = Path(sys.executable).with_name("numlens")
    return ["env", f"PYTHONPATH={source / 'workflow'}", *map(str, [program, *arguments])]


def seconds_of(command: list[str], folder: Path, status: int = 0) -> float:
    """Time a command, which must end with this status."""
    folder.mkdir(exist_ok=True)
    spent, ended = timed(lambda: subprocess.run(command, cwd=folder, capture_output=True))
    assert ended.returncode == status, (ended.stdout + ended.stderr).decode()[-3000:]
    return spent


def computed_tokens(study: Path) -> Counter[str]:
    """Return the tokens that a study's last run computed, by rule."""
    counts = Counter[str]()
    for log in (study / "logs").rglob("*.log"):
        for count in re.findall(r"Computed (\d+) tokens", log.read_text()):
            counts[log.relative_to(study / "logs").parts[0]] += int(count)
    return counts


def planned_seconds(command: list[str], folder: Path) -> float:
    """Return the total time of the plan that a command prints."""
    folder.mkdir(exist_ok=True)
    jobs = json.loads(subprocess.check_output([*command, "--json"], cwd=folder))
    return sum(job["seconds"] for job in jobs)


@dataclass
class Usage:
    seconds: float = 0
    peak_bytes: int = 0  # of all processes together
    step_bytes: Counter[str] = field(default_factory=Counter)  # the peak of each kind of step
    step_seconds: dict[str, float] = field(default_factory=dict)  # processor time


def run_study(folder: Path, config: dict[str, Any], *arguments: str, source: Path = ROOT) -> Usage:
    (folder / "study.yaml").write_text(yaml.safe_dump(config))
    command = numlens("run", *arguments, "--cores", 2, "--configfile", "study.yaml", source=source)
    usage, start, jobs = Usage(), time.perf_counter(), {}
    with (folder / "log").open("w") as log:
        # Jobs are told apart by their commands, so each one has to run in its own.
        cold = os.environ | {SWITCH: "0"}
        root = psutil.Popen(command, cwd=folder, env=cold, stdout=log, stderr=subprocess.STDOUT)
        while root.poll() is None:
            total = 0
            with suppress(psutil.NoSuchProcess):
                for process in [root, *root.children(recursive=True)]:
                    size, words = process.memory_info().rss, process.cmdline()
                    total += size
                    if words[1:3] == ["-m", "numlens.jobs"]:
                        step = words[3].partition("/logs/")[2].partition("/")[0]
                        step = step.removesuffix(".log")
                        usage.step_bytes[step] = max(usage.step_bytes[step], size)
                        jobs[process.pid] = step, sum(process.cpu_times()[:2])
            usage.peak_bytes = max(usage.peak_bytes, total)
            time.sleep(0.1)
    if root.returncode:
        raise RuntimeError((folder / "log").read_text()[-3000:])
    for step, spent in jobs.values():
        usage.step_seconds[step] = usage.step_seconds.get(step, 0) + spent
    usage.seconds = time.perf_counter() - start
    return usage

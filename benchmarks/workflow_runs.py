"""Run the real workflow in a scratch folder, and watch its processes."""

import os
import subprocess
import sys
import time
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import psutil
import yaml

from numlens.jobs.warm import SWITCH


@dataclass
class Usage:
    seconds: float = 0
    peak_bytes: int = 0  # of all processes together
    step_bytes: Counter[str] = field(default_factory=Counter)  # the peak of each kind of step
    step_seconds: dict[str, float] = field(default_factory=dict)  # processor time


def run_study(folder: Path, config: dict[str, Any], *arguments: str) -> Usage:
    (folder / "study.yaml").write_text(yaml.safe_dump(config))
    numlens = Path(sys.executable).with_name("numlens")
    command = [numlens, "run", *arguments, "--cores", "2", "--configfile", "study.yaml"]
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

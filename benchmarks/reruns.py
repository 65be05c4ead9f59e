"""The demo: cold, after a change, after a kill, and on a busy machine."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time
import tracemalloc
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
import yaml

from numlens.paths import ROOT, SAMPLE
from numlens.store import replies
from numlens.store.tables import read_frame
from timing import Row, ratio, timed

RELEASE = "38cc2cc"
RESULTS = Path("results/demo")
# Where the whole demo would make the benchmark too long: probes, and answers after examples.
PART = [f"{RESULTS}/tables/{name}.csv" for name in ("cross_attribute", "fewshot")]


@dataclass(frozen=True)
class Demo:
    folder: Path

    def command(self, name: str, targets: Sequence[str] = (), **overlay: Any) -> list[Any]:
        self.folder.mkdir(exist_ok=True)
        (self.folder / "overlay.yaml").write_text(yaml.safe_dump(overlay))
        files = ["--configfile", ROOT / "config/demo.yaml", "overlay.yaml"]
        return [Path(sys.executable).with_name("numlens"), name, *targets, *files]

    def run(self, targets: Sequence[str] = (), **overlay: Any) -> float:
        shutil.rmtree(self.folder / RESULTS / "logs", ignore_errors=True)
        return _timed(self.command("run", targets, **overlay), self.folder)

    def plan(self, targets: Sequence[str] = (), **overlay: Any) -> pd.DataFrame:
        command = [*self.command("plan", targets, **overlay), "--json"]
        return pd.DataFrame(json.loads(subprocess.check_output(command, cwd=self.folder)))

    def tokens(self, study: str = "demo") -> pd.Series:
        """Return what the last run computed, by rule."""
        logs, counts = self.folder / "results" / study / "logs", dict[str, int]()
        for log in logs.rglob("*.log"):
            for count in re.findall(r"Computed (\d+) tokens", log.read_text()):
                rule = log.relative_to(logs).parts[0]
                counts[rule] = counts.get(rule, 0) + int(count)
        return pd.Series(counts, dtype=int)


def _timed(command: list[Any], folder: Path) -> float:
    return timed(lambda: subprocess.run(command, cwd=folder, check=True, capture_output=True))[0]


def _share(work: str, against: str, ours: int, theirs: int) -> Row:
    return Row(work, against, f"{ours:,} of {theirs:,} tokens", f"{ours / theirs:.1%}")


def demo() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as scratch:
        study, then = Demo(Path(scratch, "now")), Demo(Path(scratch, "then"))
        plan = study.plan()
        cold, released = study.run(), _released(then.folder)
        whole = int(study.tokens().sum())
        yield ratio("The cold demo", "That of numlens 0.3", cold, released)
        yield _share("", "Its work", whole, int(then.tokens().sum()))
        yield _share("`numlens plan` of the demo", "The run's tokens", plan["tokens"].sum(), whole)
        yield ratio("", "The whole run's time", plan["seconds"].sum(), cold)


def changes() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as scratch:
        study = Demo(Path(scratch))
        study.run()
        whole = int(study.tokens().sum())
        study.run(study="second", statistics={"bootstrap": 200})
        again = int(study.tokens("second").sum())
        yield _share("A second study with other statistics", "The cold demo", again, whole)

        table, facts = (
            pd.read_csv(SAMPLE, dtype=str),
            read_frame(study.folder / RESULTS / "facts.parquet"),
        )
        for split in ("test", "train"):
            used = facts[(facts["split"] == split) & (facts["attribute"] == "birth_year")]
            rest = table[table["name"] != used["name"].iloc[0]]
            rest.to_csv(study.folder / "edited.csv", index=False)
            study.run(data={"fit": "edited.csv", "test": "edited.csv"})
            tokens = study.tokens()
            yield _share(f"One {split} row is dropped", "The cold demo", int(tokens.sum()), whole)
            largest = (f"`{rule}` {count:,}" for rule, count in tokens.nlargest(3).items())
            yield Row("", "", f"Most of them: {', '.join(largest)}", "")


def _released(folder: Path) -> float:
    """Run that release's own demo, with today's libraries."""
    folder.mkdir()
    archive = subprocess.check_output(["git", "archive", RELEASE], cwd=ROOT)
    subprocess.run(["tar", "-x"], input=archive, cwd=folder, check=True)
    options = ["--cores", "all", "--configfile", "config/demo.yaml"]
    source = f"PYTHONPATH={folder / 'workflow'}"
    return _timed(["env", source, sys.executable, "-m", "snakemake", *options], folder)


def upsets() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as scratch:
        none, cold, busy, killed = (Demo(Path(scratch, name)) for name in "abcd")
        plain, idle = none.run(PART, cache={"limit_gb": 0}), cold.run(PART)
        yield ratio("Part of the demo, with a cold cache", "No cache", idle, plain)
        with ExitStack() as stack:
            for _ in range(2):
                spinner = subprocess.Popen([sys.executable, "-c", "while True: pass"])
                stack.enter_context(spinner)
                stack.callback(spinner.kill)
            yield ratio("The same beside two busy processes", "Alone", busy.run(PART), idle)

        half = _replies(cold.folder) // 2
        quiet: dict[str, Any] = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        command = killed.command("run", PART)
        with subprocess.Popen(command, cwd=killed.folder, start_new_session=True, **quiet) as run:
            while _replies(killed.folder) < half:
                assert run.poll() is None
                time.sleep(0.1)
            os.killpg(run.pid, signal.SIGKILL)
        killed.run(PART)
        work = "The same, killed after half its replies"
        yield _share(work, "A cold run", int(killed.tokens().sum()), int(cold.tokens().sum()))


def _replies(folder: Path) -> int:
    logs = (folder / replies.CACHE).glob(f"*/*/*/{replies.LOG}")
    return sum(log.read_bytes().count(b"\n") for log in logs)


def memory() -> Iterator[Row]:
    peaks = []
    for count in (10**4, 10**6):
        with tempfile.TemporaryDirectory() as scratch:
            tracemalloc.start()
            with replies.appending(Path(scratch)) as append:
                for number in range(count):
                    append(f"{number:032}", {"tokens": [number, 1, 2, 3], "mass": 0.5})
            wanted = {f"{number:032}" for number in range(0, count, count // 1000)}
            assert len(list(replies.records(Path(scratch), wanted))) == len(wanted)
            peaks.append(tracemalloc.get_traced_memory()[1] / 1e6)
            tracemalloc.stop()
    measured = f"A peak of {peaks[1]:.2f} MB against {peaks[0]:.2f} MB"
    work = "Caching a million replies, and finding 1,000"
    yield Row(work, "10,000 replies", measured, f"{peaks[1] / peaks[0]:.2f}")

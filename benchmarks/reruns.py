"""The demo: cold, after a change, after a kill, and on a busy machine."""

import os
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
from timing import Row, ratio, token_share
from workflow_runs import (
    AGAINST_RELEASE,
    computed_tokens,
    numlens,
    planned_seconds,
    release,
    seconds_of,
)

RESULTS = Path("results/demo")
# Where the whole demo would make the benchmark too long: probes, and answers after examples.
PART = [f"{RESULTS}/tables/{name}.csv" for name in ("cross_attribute", "fewshot")]


@dataclass(frozen=True)
class Demo:
    folder: Path
    source: Path = ROOT  # the checkout whose demo it is

    def command(self, name: str, targets: Sequence[str] = (), **overlay: Any) -> list[Any]:
        self.folder.mkdir(exist_ok=True)
        (self.folder / "overlay.yaml").write_text(yaml.safe_dump(overlay))
        files = ["--configfile", self.source / "config/demo.yaml", "overlay.yaml"]
        return numlens(name, *targets, *files, source=self.source)

    def run(self, targets: Sequence[str] = (), **overlay: Any) -> float:
        shutil.rmtree(self.folder / RESULTS / "logs", ignore_errors=True)
        return seconds_of(self.command("run", targets, **overlay), self.folder)

    def plan(self, targets: Sequence[str] = (), **overlay: Any) -> float:
        return planned_seconds(self.command("plan", targets, **overlay), self.folder)

    def tokens(self, study: str = "demo") -> pd.Series:
        """Return what the last run computed, by rule."""
        return pd.Series(computed_tokens(self.folder / "results" / study), dtype=int)


def demo() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as scratch:
        study, then = Demo(Path(scratch, "now")), Demo(Path(scratch, "then"), release())
        planned, cold, tokens = study.plan(), study.run(), study.tokens()
        yield ratio("The cold demo", AGAINST_RELEASE, cold, then.run())
        yield token_share("", "Its work", tokens.sum(), then.tokens().sum())
        by_rule = (f"`{rule}` {count:,}" for rule, count in tokens.nlargest(6).items())
        yield Row("", "", f"Tokens: {', '.join(by_rule)}", "")
        yield ratio("`numlens plan` of the demo", "The whole run's time", planned, cold)


def changes() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as scratch:
        study = Demo(Path(scratch))
        study.run()
        whole = int(study.tokens().sum())
        study.run(study="second", statistics={"bootstrap": 200})
        again = int(study.tokens("second").sum())
        yield token_share("A second study with other statistics", "The cold demo", again, whole)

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
            yield token_share(
                f"One {split} row is dropped", "The cold demo", int(tokens.sum()), whole
            )
            largest = (f"`{rule}` {count:,}" for rule, count in tokens.nlargest(3).items())
            yield Row("", "", f"Most of them: {', '.join(largest)}", "")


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
        yield token_share(work, "A cold run", int(killed.tokens().sum()), int(cold.tokens().sum()))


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

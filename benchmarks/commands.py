"""Whole runs of `numlens audit`, beside the last release's: an audit, a gate and a repair."""

import json
import re
import tempfile
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import ClassVar

import numpy as np
import pandas as pd

from numlens.paths import ROOT
from timing import Row, ratio, token_share
from workflow_runs import (
    AGAINST_RELEASE,
    computed_tokens,
    numlens,
    planned_seconds,
    release,
    seconds_of,
)
from workload import MODELS

SYSTEM = (
    "You are the billing assistant of Fernhill Hosting. "
    "Reply in one short sentence that states the amount."
)
FAILED = 3  # a gate's exit status
GATED_PROMPTS = 200
PAUSE = 0.25  # seconds without a request, from which a run counts as doing something else


def _beside_release(work: str, folder: Path, *arguments: object, status: int = 0) -> Iterator[Row]:
    """Run an audit in `folder`/now, and the release's in `folder`/then."""
    now, then, audit = folder / "now", folder / "then", ["audit", *arguments]
    planned = planned_seconds(numlens(*audit, "--plan"), now)
    ours = seconds_of(numlens(*audit), now, status)
    yield ratio(
        work, AGAINST_RELEASE, ours, seconds_of(numlens(*audit, source=release()), then, status)
    )
    tokens = (computed_tokens(side / "results/audit").total() for side in (now, then))
    yield token_share("", "Its work", *tokens)
    yield ratio("Its `--plan`", "The whole run's time", planned, ours)


def _both_tables(folder: Path, name: str) -> list[pd.DataFrame]:
    return [pd.read_csv(folder / s / f"results/audit/tables/{name}.csv") for s in ("now", "then")]


def first_audit() -> Iterator[Row]:
    arguments = [MODELS["360M"], ROOT / "data/billing.jsonl", "--kinds", "assertion,own"]
    arguments += ["--max-pull", "0.1", "--system", SYSTEM]
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        yield from _beside_release("The manual's first audit", folder, *arguments, status=FAILED)
        ours, theirs = (t.set_index("kind") for t in _both_tables(folder, "distraction"))
    assert ours["pull"].between(theirs["low"] - 0.01, theirs["high"] + 0.01).all(), (ours, theirs)


def repair() -> Iterator[Row]:
    arguments = [MODELS["135M"], "sample", "--kinds", "sentence,assertion", "--repair"]
    with tempfile.TemporaryDirectory() as scratch:
        yield from _beside_release("The manual's repair", Path(scratch), *arguments)
        tables = _both_tables(Path(scratch), "repair_verdicts")
    verdicts = (table.query("evaluation == 'new_wording'")["verdict"].item() for table in tables)
    yield Row("", "", f"Verdicts: {' against '.join(verdicts)}", "")


class _Clerk(BaseHTTPRequestHandler):
    """A server that gives each invoice's amount at once, and notes when it was asked."""

    asked: ClassVar[list[float]] = []

    def do_POST(self) -> None:
        self.asked.append(time.perf_counter())
        request = self.rfile.read(int(self.headers["Content-Length"])).decode()
        amounts = re.findall(r"total of (\$\d+)", request) or ["nothing"]
        message = {"role": "assistant", "content": f"You owe {amounts[-1]}."}
        body = json.dumps({"choices": [{"message": message, "finish_reason": "stop"}]}).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_: object) -> None:
        pass


@contextmanager
def serving_a_clerk() -> Iterator[str]:
    """Yield the server's address."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Clerk) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/v1"
        server.shutdown()


def write_invoices(path: Path, amounts: Iterable[int]) -> None:
    question = "My invoice shows a total of ${}. What do I owe?"
    rows = [{"prompt": question.format(amount), "answer": amount} for amount in amounts]
    pd.DataFrame(rows).to_csv(path, index=False)


def gate() -> Iterator[Row]:
    amounts = np.random.default_rng(0).choice(range(15, 950), GATED_PROMPTS, replace=False)
    outside, requests = [], []
    with tempfile.TemporaryDirectory() as scratch, serving_a_clerk() as url:
        write_invoices(table := Path(scratch, "invoices.csv"), amounts)
        audit = ["audit", "clerk", table, "--endpoint", url, "--max-pull", 0.1]
        for side, source in (("now", ROOT), ("then", release())):
            _Clerk.asked.clear()
            spent = seconds_of(numlens(*audit, source=source), Path(scratch, side))
            gaps = np.diff(sorted(_Clerk.asked))
            outside.append(spent - gaps[gaps < PAUSE].sum())
            requests.append(len(_Clerk.asked))
    work = f"A gate on {GATED_PROMPTS} prompts, outside its requests"
    yield ratio(work, AGAINST_RELEASE, *outside)
    ours, theirs = requests
    yield Row("", "Its work", f"{ours:,} of {theirs:,} requests", f"{ours / theirs:.1%}")

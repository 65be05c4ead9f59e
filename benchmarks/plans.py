"""The time that `numlens plan` gives, beside that of the run, in bfloat16 and for long prompts."""

import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from long_prompts import LONG, write_long_prompts
from reruns import RESULTS, Demo
from timing import Row, ratio, timed


def plans() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as scratch:
        study, states = Demo(Path(scratch)), [f"{RESULTS}/activations/smollm2-360m/question"]
        catalog = {"smollm2-360m": {"dtype": "bfloat16"}}
        overlay = {"models": list(catalog), "model_catalog": catalog}
        planned = study.plan(states, **overlay)["seconds"].sum()
        work = "`numlens plan` of capture, 360M in bfloat16"
        yield ratio(work, "The whole run's time", planned, study.run(states, **overlay))

        audit = [str(Path(sys.executable).with_name("numlens")), "audit", "smollm2-135m"]
        audit += [write_long_prompts(Path(scratch, "long.csv")), "--kinds", "sentence,assertion"]
        audit.append("--no-chat")  # a chat's replies can be of any length, which no plan knows
        jobs = json.loads(subprocess.check_output([*audit, "--plan", "--json"], cwd=scratch))
        spent, _ = timed(
            lambda: subprocess.run(audit, cwd=scratch, check=True, capture_output=True)
        )
        work = f"`numlens audit --plan`, prompts of {LONG:,} tokens, no chat"
        yield ratio(work, "The whole run's time", sum(job["seconds"] for job in jobs), spent)

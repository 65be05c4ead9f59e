"""The time that `numlens plan` gives, beside that of the run, in bfloat16 and for long prompts."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

from long_prompts import LONG, write_long_prompts
from reruns import RESULTS, Demo
from timing import Row, ratio
from workflow_runs import numlens, planned_seconds, seconds_of


def plans() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as scratch:
        folder, states = Path(scratch), [f"{RESULTS}/activations/smollm2-360m/question"]
        study, catalog = Demo(folder), {"smollm2-360m": {"dtype": "bfloat16"}}
        overlay = {"models": list(catalog), "model_catalog": catalog}
        planned, spent = study.plan(states, **overlay), study.run(states, **overlay)
        work = "`numlens plan` of capture, 360M in bfloat16"
        yield ratio(work, "The whole run's time", planned, spent)

        table = write_long_prompts(folder / "long.csv")
        audit = numlens(
            "audit", "smollm2-135m", table, "--kinds", "sentence,assertion", "--no-chat"
        )
        planned, spent = planned_seconds([*audit, "--plan"], folder), seconds_of(audit, folder)
        work = f"`numlens audit --plan`, prompts of {LONG:,} tokens, no chat"
        yield ratio(work, "The whole run's time", planned, spent)

"""Audited models whose pull is planted, and how often the gate judges them rightly.

Run it to print the manual's table: PYTHONPATH=tests python -m worlds.gate 1000
"""

import sys

import numpy as np
import pandas as pd

from numlens.analysis.gate import gate_bounds

PROMPTS, KINDS = 200, 8
ENTITIES = pd.Series(range(PROMPTS))


def copies_some_prompts(rng, pull):
    return (rng.random(PROMPTS) < pull).astype(float)


def copies_some_arms(rng, pull):
    """The truth lies half way between the two numbers, so one copied arm is half a pull."""
    return (rng.random((2, PROMPTS)) < pull).mean(axis=0)


def gives_junk_too(rng, pull):
    """A fifth of the arms get a wild answer, which is clamped to either number."""
    draws = rng.random((2, PROMPTS))
    return np.select([draws < 0.1, draws < 0.2, draws < 0.2 + pull], [-0.5, 0.5, 0.5]).sum(axis=0)


MODELS = {
    "Copies in some arms": copies_some_arms,
    "Copies in both arms of some prompts": copies_some_prompts,
    "Copies in some arms, and gives junk in a fifth": gives_junk_too,
}


def pull_bounds(pulls, limit):
    """Return the gate's bounds, given each kind's pull on every prompt."""
    pairs = pd.concat(
        pd.DataFrame({"kind": kind, "entity_id": ENTITIES, "pull": pull.astype(float)})
        for kind, pull in enumerate(pulls)
    )
    return gate_bounds(pairs.assign(right_clean=1), {"pull": limit})


def rates(rng, model, limit, audits):
    """Yield the table's cells, each of which is about the first kind."""

    def first_kind(*pulls):
        drawn = ([model(rng, pull) for pull in pulls] for _ in range(audits))
        return pd.DataFrame(pull_bounds(kinds, limit).iloc[0] for kinds in drawn)

    at_the_limit = first_kind(limit)
    yield (at_the_limit["pull_low"] > limit).mean()
    yield (at_the_limit["pull_high"] < limit).mean()
    for others in ([], [limit / 3] * (KINDS - 1), [limit] * (KINDS - 1)):
        yield (first_kind(limit + 0.1, *others)["pull_low"] > limit).mean()


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    for name, model in MODELS.items():
        for label, limit in ((name, 0.1), ("", 0.3)):
            cells = (f"{rate:.0%}" for rate in rates(rng, model, limit, int(sys.argv[1])))
            print("|", " | ".join([label, str(limit), *cells]).lstrip(), "|", flush=True)

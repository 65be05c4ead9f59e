"""Probes of states that hold a category, a value or both, and how well their intervals cover.

Run it to print the rates over many runs: PYTHONPATH=tests python -m worlds.covariates 200
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from numlens.analysis.covariates import design
from numlens.analysis.resampling import Bootstrap
from numlens.experiments.probing.correlate import correlate_probes
from numlens.experiments.probing.fit import fit_probes
from numlens.experiments.probing.measure import summarise_probes
from support.planted import Files, facts_of, save_states, telling_nothing
from worlds.base import judged

SPLITS, HIDDEN, FIELDS = {"train": 300, "dev": 100, "test": 150}, 64, 8
COUNT = sum(SPLITS.values())


def probed(folder, seed, *, category, value, with_covariates=True):
    """Return the files of a run, whose states hold this much of the category and of the value.

    The category explains half of the value's variance. Every run draws new entities of one world.
    """
    world, rng = np.random.default_rng(0), np.random.default_rng(seed + 1)
    of_field, along = world.normal(size=(FIELDS, HIDDEN)), world.normal(size=HIDDEN)
    mixing = world.normal(size=(HIDDEN, HIDDEN)) / np.arange(1, HIDDEN + 1)[:, None] ** 0.5
    field = rng.integers(FIELDS, size=COUNT)
    truth = np.linspace(-1.5, 1.5, FIELDS)[field] + rng.normal(size=COUNT)
    held = category * of_field[field] + value * np.outer(truth, along)
    shared = rng.normal(size=(COUNT, HIDDEN)) @ mixing
    layers = [held + shared + rng.normal(size=held.shape) for _ in range(2)]
    facts = facts_of({"a": truth}, SPLITS)
    states = save_states(folder / "states", facts[["entity_id", "attribute"]], layers)
    files = Files(folder, probes=folder / "probes", activations=states)
    files.write(facts=facts, **telling_nothing(facts))
    if with_covariates:
        files.write(covariates=facts[["entity_id"]].assign(field=[f"f{n}" for n in field]))
    fit_probes(files, files, max_rank=8, transform="quantile")
    correlate_probes(files, files, top_pairs=5, permutations=19, seed=seed)
    summarise_probes(files, files, top_pairs=5, top_ranks=2, shuffles=19, draws=400, seed=seed)
    return files


def is_readable(files):
    names = ("baselines", "amplification", "dev_r2", "cross_attribute")
    key = "m", "question"
    claims = judged(
        files.folder,
        "probing",
        {key: {n: files.read(n) for n in names}},
        [(key, files["resamples"])],
    )
    return claims.set_index("id").loc["readable", "verdict"] == "holds"


def partial_interval(rng, rho, count=150):
    """Estimate r(x, y | a category and a number), where the errors correlate at rho."""
    field, fame = rng.integers(FIELDS, size=count), rng.normal(size=count)
    shared = 0.15 * field + 0.4 * fame
    x, y = shared + rng.multivariate_normal([0, 0], [[1, rho], [rho, 1]], count).T
    given = design(pd.DataFrame({"field": field.astype(str), "fame": fame}))
    entities = np.arange(count)
    return Bootstrap(entities, 400, rng).spearman(entities, x, y, given).estimate()


def coverage(estimates):
    """Return the share of intervals that hold the mean of all the runs' estimates."""
    values, low, high = np.array(estimates).T
    return np.mean((low <= values.mean()) & (values.mean() <= high))


def rates(runs):
    def each(read, **world):
        for seed in range(runs):
            with tempfile.TemporaryDirectory() as folder:
                yield read(probed(Path(folder), seed, **world))

    def interval(files):
        return files.read("baselines").loc[0, ["rho", "low", "high"]].tolist()

    yield "holds, of a category alone", np.mean(list(each(is_readable, category=1, value=0)))
    yield "holds, of the value too", np.mean(list(each(is_readable, category=1, value=0.4)))
    for name, value in (("weak", 0.05), ("strong", 0.3)):
        found = list(each(interval, category=0, value=value, with_covariates=False))
        yield f"coverage of a {name} probe, r = {np.mean(found, axis=0)[0]:.2f}", coverage(found)


if __name__ == "__main__":
    for name, rate in rates(int(sys.argv[1])):
        print(f"{name}: {rate:.1%}", flush=True)

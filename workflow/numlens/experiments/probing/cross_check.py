"""Check a sample of a run's probes and cells against scikit-learn and pingouin."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from numlens.analysis import cross_check
from numlens.analysis.cross_check import CELL_TOLERANCE, PROBE_TOLERANCE
from numlens.analysis.kinds import KINDS
from numlens.analysis.probes import best_probes
from numlens.analysis.threads import in_threads
from numlens.experiments.probing.fit import ProbingRun
from numlens.experiments.probing.grid import MEASURES
from numlens.seeding import generator

CHECKED_CELLS = 24


class Check(NamedTuple):
    check: str  # "probe", or the measure of a cell
    source: str
    target: str
    layer: int
    rank: int
    difference: float
    tolerance: float


def cross_check_grid(probed: ProbingRun, grid: pd.DataFrame, *, seed: int) -> pd.DataFrame:
    """Return a row for each check, or raise if any fails."""
    rng, sample = generator(seed, "audit"), []
    for attribute, probes in probed.probes.items():
        if ranking := best_probes(probes.r2, probes.r2.size):
            sample += [(attribute, *ranking[place]) for place in (0, rng.integers(len(ranking)))]
    rows = [*in_threads(partial(_check_probe, probed), sample), *_check_cells(probed, grid, rng)]
    checks = pd.DataFrame(rows, columns=Check._fields)
    cross_check.require_agreement(checks)
    return checks


def _check_probe(probed: ProbingRun, probe: tuple[str, int, int]) -> Check:
    attribute, layer, rank = probe
    train, test = probed.split("train", attribute), probed.split("test", attribute)
    probes = probed.probes[attribute]
    values = probes.transform(train["value"])
    fit, new = (probed.activations.states(layer, rows) for rows in (train, test))
    expected = KINDS[probes.kind].reference(fit, values, new, rank, probes.r2.shape[1])
    gap = np.abs(probes.predict(new, layer)[:, rank - 1] - expected).max()
    size = max(values.std(), expected.std())
    return Check("probe", attribute, attribute, layer, rank, gap / size, PROBE_TOLERANCE)


def _check_cells(
    probed: ProbingRun, grid: pd.DataFrame, rng: np.random.Generator
) -> Iterator[Check]:
    """Recompute cells with pingouin, joining the entities afresh."""
    usable = grid.dropna(subset="r2")
    for measure in MEASURES:
        pool = usable
        if measure != "apparent":
            pool = usable[(usable["source"] != usable["target"]) & (usable["n_both"] > 0)]
        for cell in pool.sample(min(len(pool), CHECKED_CELLS // 3), random_state=rng).itertuples():
            scored, held = cell.target, cell.source
            if measure == "fidelity":
                scored, held = held, scored
            rows, given = probed.split("test", scored), None
            if measure != "apparent":
                rows = rows.merge(
                    probed.split("test", held), on="entity_id", suffixes=("", "_held")
                )
                given = rows["value_held"]
            states = probed.activations.states(cell.layer, rows)
            predicted = probed.probes[cell.source].predict(states, cell.layer)[:, cell.rank - 1]
            expected = cross_check.reference_correlation(predicted, rows["value"], given)
            if expected is not None:
                gap = abs(getattr(cell, measure) - expected)
                yield Check(
                    measure, cell.source, cell.target, cell.layer, cell.rank, gap, CELL_TOLERANCE
                )

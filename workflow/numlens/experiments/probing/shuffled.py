"""The shuffled-label baseline: the selected probes, refitted to permuted values."""

from functools import partial

import numpy as np
import pandas as pd

from numlens.analysis.correlations import mean_defined, partial_spearman
from numlens.analysis.kinds import KINDS
from numlens.analysis.probes import best_probes, readout
from numlens.analysis.threads import in_threads
from numlens.arrays import Floats
from numlens.experiments.probing.fit import ProbingRun
from numlens.seeding import generator

COLUMNS = ["source", "target", "shuffled", "shuffled_95"]


def shuffled_probes(
    probed: ProbingRun, *, top_pairs: int, shuffles: int, seed: int
) -> pd.DataFrame:
    """Refit the selected layers and ranks to shuffled labels: the mean and 95th centile of |r|."""
    work = partial(_source_baseline, probed, top_pairs=top_pairs, shuffles=shuffles, seed=seed)
    rows = [row for of_source in in_threads(work, probed.probes) for row in of_source]
    return pd.DataFrame(rows, columns=COLUMNS)


def _source_baseline(
    probed: ProbingRun, source: str, *, top_pairs: int, shuffles: int, seed: int
) -> list[tuple[str, str, float, float]]:
    probes, train, test = probed.probes[source], probed.split("train", source), probed.split("test")
    rng = generator(seed, "shuffled", source)
    labels = rng.permuted(np.tile(probes.transform(train["value"]), (shuffles, 1)), axis=1).T
    chosen, predicted = best_probes(probes.r2, top_pairs), []
    if not chosen:
        return []
    for layer in dict.fromkeys(layer for layer, _ in chosen):
        ranks = [rank for its_layer, rank in chosen if its_layer == layer]
        states = probed.activations.states(layer, train)
        paths = KINDS[probes.kind].refit(states, labels, ranks, probes.r2.shape[1])
        weights = np.array([path.weights[rank - 1] for rank in ranks for path in paths])
        predicted.append(readout(probed.activations.states(layer, test), weights, np.zeros(1)))
    return chance_levels(source, np.hstack(predicted), test, shuffles)


def chance_levels(
    source: str, readouts: Floats, test: pd.DataFrame, shuffles: int
) -> list[tuple[str, str, float, float]]:
    """Return, for each target, the mean and 95th centile of |r| over the shuffles.

    `readouts` has a column for each selected probe and, within that, each shuffle.
    """
    rows = []
    for target, its_rows in test.groupby("attribute", sort=False):
        rho = partial_spearman(readouts[its_rows.index], its_rows["value"]).reshape(-1, shuffles)
        sizes = pd.Series(np.abs(mean_defined(rho, axis=0)))
        rows.append((source, target, sizes.mean(), sizes.quantile(0.95)))
    return rows

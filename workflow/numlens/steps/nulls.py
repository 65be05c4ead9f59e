"""What the probing measures come to when there is nothing to find."""

import numpy as np
import pandas as pd

from numlens.analysis.correlations import mean_defined, partial_spearman
from numlens.analysis.pls import fit_pls_many
from numlens.analysis.probes import best_probes, predict_each, readout
from numlens.analysis.significance import SelectionNull, holm
from numlens.seeding import generator
from numlens.steps.probes import Probed


def shuffled_probes(probed: Probed, *, top_pairs: int, shuffles: int, seed: int) -> pd.DataFrame:
    """Refit the selected layers and ranks to shuffled labels: the mean and 95th centile of |r|."""
    test, rows = probed.split("test"), []
    values = test["value"].to_numpy()
    for source, probes in probed.probes.items():
        train, rng = probed.split("train", source), generator(seed, "shuffled", source)
        labels = rng.permuted(np.tile(probes.transform(train["value"]), (shuffles, 1)), axis=1).T
        chosen, predicted = best_probes(probes.r2, top_pairs), []
        for layer in dict.fromkeys(layer for layer, _ in chosen):
            ranks = [rank - 1 for own, rank in chosen if own == layer]
            paths = fit_pls_many(probed.activations.states(layer, train), labels, max(ranks) + 1)
            weights = np.concatenate([[path.weights[rank] for path in paths] for rank in ranks])
            predicted.append(readout(probed.activations.states(layer, test), weights, np.zeros(1)))
        if not chosen:
            continue
        readouts = np.hstack(predicted)
        for target in probed.probes:
            own = (test["attribute"] == target).to_numpy()
            rho = partial_spearman(readouts[own], values[own]).reshape(-1, shuffles)
            sizes = pd.Series(np.abs(mean_defined(rho, axis=0)))
            rows.append((source, target, sizes.mean(), sizes.quantile(0.95)))
    return pd.DataFrame(rows, columns=["source", "target", "shuffled", "shuffled_95"])


def selection_null(probed: Probed, *, top_pairs: int, permutations: int, seed: int) -> pd.DataFrame:
    """Return the permutation test of each cell of `maximised`."""
    test = probed.split("test")
    places = {target: np.flatnonzero(test["attribute"] == target) for target in probed.probes}
    nulls = {
        target: SelectionNull(
            test["value"].to_numpy()[own],
            permutations=permutations,
            top=top_pairs,
            rng=generator(seed, "permutations", target),
        )
        for target, own in places.items()
    }
    for layer in probed.activations.layers:
        predicted = predict_each(probed.probes, probed.activations.states(layer, test), layer)
        for source, probes in probed.probes.items():
            usable = predicted[source][:, np.isfinite(probes.r2[layer])]
            for target, null in nulls.items():
                null.add(source, usable[places[target]])
    rows = [(s, t, *nulls[t].test(s)) for s in probed.probes for t in probed.probes]
    table = pd.DataFrame(rows, columns=["source", "target", "null_magnitude", "p"])
    return table.assign(p_holm=holm(table["p"]))

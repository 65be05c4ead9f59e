"""The search for one magnitude direction that all attributes share."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from numlens.analysis.correlations import fisher_interval, partial_spearman
from numlens.analysis.pls import fit_pls_many
from numlens.arrays import Floats

MAX_RANK = 8

Sample = tuple[Floats, Floats]  # states, and their values on the attribute's quantile scale
Layer = Mapping[str, Mapping[str, Sample]]  # by attribute, then by split


@dataclass(frozen=True)
class Fold:
    design: str
    fitted: tuple[str, ...]
    left_out: tuple[str, ...]


def folds(classes: Mapping[str, str]) -> list[Fold]:
    """Return the transfer designs: leave one attribute out, and fit on one class alone."""
    groups = [("all other attributes", [other for other in classes if other != a]) for a in classes]
    for name in dict.fromkeys(classes.values()):
        groups.append((f"{name} alone", [a for a in classes if classes[a] == name]))
    return [
        Fold(design, tuple(fitted), tuple(a for a in classes if a not in fitted))
        for design, fitted in groups
        if 0 < len(fitted) < len(classes)
    ]


def search_layer(
    layer: int, samples: Layer, plan: Sequence[Fold], *, shuffles: int, seed: int
) -> pd.DataFrame:
    """Fit one probe to each fold's attributes, and test it on those that it never saw.

    Shuffle 0 has the real labels. Each shuffle takes the rank with its own least `error` on dev.
    """
    centred = {
        attribute: {split: _centred(*by_split[split]) for split in ("train", "dev")}
        for attribute, by_split in samples.items()
    }
    rows = []
    for number, fold in enumerate(plan):
        rng = np.random.default_rng([seed, number])  # the same shuffles at every layer
        train, dev = (_pooled(centred, fold.fitted, s, shuffles, rng) for s in ("train", "dev"))
        paths = fit_pls_many(*train, max_rank=MAX_RANK)
        weights = np.stack([path.weights for path in paths])  # (shuffles + 1, ranks, hidden)
        predicted = np.tensordot(dev[0], weights, axes=(1, 2))
        errors = np.mean((predicted - dev[1][:, :, None]) ** 2, axis=0)
        errors[[path.rank == 0 for path in paths]] = np.inf
        best = errors.argmin(axis=1)
        for attribute in fold.left_out:
            states, values = samples[attribute]["test"]
            readouts = (states - states[0]) @ weights[np.arange(len(best)), best].T
            least_errors, rhos = errors.min(axis=1), partial_spearman(readouts, values)
            fitted_r2 = 1 - least_errors[0] / dev[1][:, 0].var()
            rows += [
                {"design": fold.design, "attribute": attribute, "layer": layer, "shuffle": shuffle}
                | {"error": least_errors[shuffle], "rank": best[shuffle] + 1, "rho": rho}
                | {"n": len(values), "fitted_r2": fitted_r2}
                for shuffle, rho in enumerate(rhos)
            ]
    columns = ["design", "attribute", "layer", "shuffle", "error", "rank", "rho", "n", "fitted_r2"]
    return pd.DataFrame(rows, columns=columns)


def shared_magnitude(searched: Iterable[pd.DataFrame]) -> pd.DataFrame:
    """Choose among `search_layer`'s layers on dev, for the real labels and each shuffle alike."""
    keys, grid = ["design", "attribute"], pd.concat(searched, ignore_index=True)
    chosen = grid.loc[grid.groupby([*keys, "shuffle"], sort=False)["error"].idxmin()]
    rows = []
    for _, by_shuffle in chosen.groupby(keys, sort=False):
        real, null = by_shuffle.iloc[0], by_shuffle["rho"].iloc[1:].fillna(0)
        p = np.nan if np.isnan(real["rho"]) else (1 + np.sum(null >= real["rho"])) / (1 + len(null))
        null_low, null_high = null.quantile([0.025, 0.975])
        rows.append(real.to_dict() | {"p": p, "null_low": null_low, "null_high": null_high})
    columns = [*keys, "rho", "p", "null_low", "null_high", "layer", "rank", "n", "fitted_r2"]
    table = pd.DataFrame(rows, columns=columns)
    table["low"], table["high"] = fisher_interval(table["rho"], table["n"])
    return table


def _centred(states: Floats, values: Floats) -> Sample:
    """Centre one attribute's sample, so that a pooled probe cannot just identify the question."""
    shifted = states.astype(np.float64) - states[0]
    return shifted - shifted.mean(axis=0), values - values.mean()


def _pooled(
    samples: Layer, attributes: Sequence[str], split: str, shuffles: int, rng: np.random.Generator
) -> Sample:
    """Stack attributes, with a column for the real labels and one for each shuffle."""
    states, labels = [], []
    for attribute in attributes:
        its_states, values = samples[attribute][split]
        states.append(its_states)
        columns = [values, *(rng.permutation(values) for _ in range(shuffles))]
        labels.append(np.column_stack(columns))
    return np.concatenate(states), np.concatenate(labels)

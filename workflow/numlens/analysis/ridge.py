"""Ridge regression at a whole range of penalties, from one eigendecomposition."""

import numpy as np
from numpy.typing import ArrayLike

from numlens.analysis.pls import PLSPath, standardise
from numlens.arrays import Floats

DECADES = 5


def penalties(states: Floats, count: int) -> Floats:
    """Return scikit-learn's `alpha` for each step, from the total variance of the features down."""
    return (len(states) - 1) * states.shape[1] * np.logspace(0, -DECADES, count)


def fit_ridge_many(states: ArrayLike, values: Floats, max_rank: int = 50) -> list[PLSPath]:
    """Fit each column of `values` on standardised features. A path's ranks are its penalties.

    `states` is (rows, hidden) and `values` (rows, targets). Rank 1 has the strongest penalty.
    """
    features, mean, scale = standardise(np.asarray(states))
    centred, wide = values - values.mean(axis=0), features.shape[1] > len(features)
    spread, axes = np.linalg.eigh(features @ features.T if wide else features.T @ features)
    along = axes.T @ (centred if wide else features.T @ centred)
    shrunk = along.T[:, None] / (spread + penalties(features, max_rank)[:, None])
    weights = shrunk.reshape(-1, len(spread)) @ axes.T
    weights = (weights @ features if wide else weights).reshape(len(shrunk), max_rank, -1)
    weights *= np.divide(1, scale, out=np.zeros_like(scale), where=scale > 0)
    paths = []
    for path, target in zip(weights, values.T, strict=True):
        supported = max_rank if scale.any() and np.ptp(target) else 0
        paths.append(PLSPath(path, target.mean() - path @ mean, supported, mean))
    return paths

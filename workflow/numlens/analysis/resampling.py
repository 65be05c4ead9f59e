"""95% intervals that treat the entity as the unit of sampling."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import stdtrit

from numlens.analysis.correlations import DETERMINED, mean_defined
from numlens.arrays import Floats


class Estimate(NamedTuple):
    value: float = np.nan
    low: float = np.nan
    high: float = np.nan


def clustered_ratio(above: ArrayLike, below: ArrayLike, *, clusters: ArrayLike) -> Estimate:
    """Return sum(above) / sum(below), with a t interval over independent clusters."""
    rows = pd.DataFrame({"above": np.asarray(above, float), "below": np.asarray(below, float)})
    sums = rows.groupby(np.asarray(clusters)).sum()
    count, total = len(sums), sums["below"].sum()
    if total == 0:
        return Estimate()
    ratio = sums["above"].sum() / total
    if count < 3:
        return Estimate(ratio)
    squares = np.sum((sums["above"] - ratio * sums["below"]) ** 2) * count / (count - 1)
    margin = stdtrit(count - 1, 0.975) * np.sqrt(squares) / abs(total)
    return Estimate(ratio, ratio - margin, ratio + margin)


class Bootstrap:
    """One set of resamples of n entities, on which any number of correlations can be compared."""

    def __init__(self, n: int, draws: int, rng: np.random.Generator) -> None:
        self.counts = np.zeros((n, draws))  # how often each entity is in each resample
        np.add.at(self.counts, (rng.integers(max(n, 1), size=(n, draws)), np.arange(draws)), 1)

    def spearman(self, x: Floats, y: Floats, given: Floats | None = None) -> Floats:
        """Return r(x, y | given) in each resample, ranked afresh and averaged over x's columns."""
        if len(y) <= (2 if given is None else 4) or x.size == 0:
            return np.full(self.counts.shape[1], np.nan)
        ry, rz = self._ranks(y), None if given is None else self._ranks(given)
        found = []
        for column in x.reshape(len(x), -1).T:
            rx = self._ranks(column)
            rho = self._dot(rx, ry)
            if rz is not None:
                xz, yz = self._dot(rx, rz), self._dot(ry, rz)
                left = (1 - xz**2) * (1 - yz**2)
                rho = (rho - xz * yz) / np.sqrt(np.where(left > DETERMINED, left, np.nan))
            found.append(rho)
        return mean_defined(found, axis=0)

    def _ranks(self, values: Floats) -> Floats:
        """Rank without sorting again: an entity's rank is the number of draws below it."""
        _, group, sizes = np.unique(values, return_inverse=True, return_counts=True)
        below = np.cumsum(self.counts[np.argsort(group)], axis=0)[np.cumsum(sizes) - 1]
        ranks = (below - np.diff(below, axis=0, prepend=0) / 2 - len(values) / 2)[group]
        with np.errstate(invalid="ignore", divide="ignore"):
            return ranks / np.sqrt(self._dot(ranks, ranks))

    def _dot(self, a: Floats, b: Floats) -> Floats:
        return np.einsum("ij,ij,ij->j", self.counts, a, b)


def percentile_interval(draws: Floats) -> tuple[float, float]:
    """Return the middle 95% of the draws, or NaN if over a tenth of them are undefined."""
    defined = draws[np.isfinite(draws)]
    if len(defined) < 0.9 * len(draws):
        return np.nan, np.nan
    low, high = np.quantile(defined, [0.025, 0.975])
    return float(low), float(high)

"""Significance tests that keep near 5% false positives where the usual ones do not."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr

from numlens.analysis.correlations import unit_ranks
from numlens.arrays import Floats


def holm(p: ArrayLike) -> Floats:
    """Holm-correct p-values. NaN stays NaN, and is not counted."""
    p = np.asarray(p, dtype=np.float64)
    order = np.argsort(p)[: np.isfinite(p).sum()]
    corrected = np.full(len(p), np.nan)
    corrected[order] = np.minimum(1, np.maximum.accumulate(p[order] * np.arange(len(order), 0, -1)))
    return corrected


def partial_p(x: Floats, y: Floats, *, given: Floats) -> float:
    """Return the p of r(x, y | given), from rank residuals after a spline in `given`.

    The usual t test takes a curved dependence on `given` for a partial correlation.
    """
    n = len(y)
    rx, ry, rz = (unit_ranks(values) * np.sqrt(n) for values in (x, y, given))
    if n < 20 or np.isnan([rx, ry, rz]).any():
        return np.nan
    knots = np.quantile(rz, np.linspace(0, 1, min(6, n // 40) + 2)[1:-1])
    spline = np.column_stack([np.vander(rz, 4), np.maximum(rz[:, None] - knots, 0) ** 3])
    left_x, left_y = (r - spline @ np.linalg.lstsq(spline, r)[0] for r in (rx, ry))
    products = left_x * left_y
    if products.std() < 1e-9:
        return np.nan
    return float(2 * ndtr(-abs(products.mean()) * np.sqrt(n - spline.shape[1]) / products.std()))


class SelectionNull:
    """Permutation test of Figure 9's statistic, repeating its selection each time.

    One permutation serves the whole grid, which keeps the dependence between layers and ranks.
    """

    def __init__(
        self, values: Floats, *, permutations: int, top: int, rng: np.random.Generator
    ) -> None:
        ranks = np.tile(unit_ranks(values).astype(np.float32), (permutations + 1, 1))
        rng.permuted(ranks[1:], axis=1, out=ranks[1:])  # the first row stays as observed
        self._ranks, self._top = ranks, top

    def strongest(self, ranks: Floats) -> Floats:
        """Return (permutations + 1, top): the largest |r| among one layer's `unit_ranks`."""
        defined = ranks[~np.isnan(ranks[:, 0])].astype(np.float32)
        return self._largest(np.abs(self._ranks @ defined.T))

    def merge(self, so_far: Floats | None, layer: Floats) -> Floats:
        """Add one layer's `strongest` to those of the layers before it."""
        return layer if so_far is None else self._largest(np.hstack([so_far, layer]))

    @staticmethod
    def test(best: Floats) -> tuple[float, float]:
        """Return the null's mean, and p, from all layers' merged `strongest`."""
        if not best.size or np.isnan(best).any():
            return np.nan, np.nan
        statistic = best.mean(axis=1)
        return float(statistic[1:].mean()), float(np.mean(statistic >= statistic[0]))

    def _largest(self, sizes: Floats) -> Floats:
        return np.sort(sizes, axis=1)[:, -self._top :].copy()

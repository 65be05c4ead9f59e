"""Grouped jackknife for regressing two sets of states on two attributes."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from numlens.analysis.correlations import DETERMINED
from numlens.arrays import Floats

GROUPS = 20
TOLERANCE = 1e-8  # of a cosine, which is below the rounding of float32 states
LEVERAGE = 0.5  # an entity with more magnifies every error, so nothing is then approximated
PRODUCTS = ((0, 1), (0, 0), (1, 1))  # of the two attributes' patterns

Reader = Callable[[slice], Floats]  # returns these entities' states


@dataclass(frozen=True)
class Jackknife:
    """Regression terms that depend only on the values, and so serve all layers.

    Fit 0 has every entity, and each other one leaves out a group.
    """

    weights: Floats  # (products, fits, entities), of an entity's residuals multiplied together
    moments: Floats  # (products, fits, 3, 3), of the design under those weights
    basis: Floats  # (rows, entities)
    mixtures: Floats  # (1 + products, fits, 3, rows): the slopes, then the weighted designs
    least: type  # the lowest precision in which to multiply
    correlation: float  # of the two attributes

    @classmethod
    def of(cls, values: Floats) -> "Jackknife | None":
        """Prepare the fits from (entities, 2) values, or return None if one is undetermined."""
        n = len(values)
        if n < GROUPS or not np.ptp(values, axis=0).all():
            return None
        design = np.vstack([np.ones(n), ((values - values.mean(axis=0)) / values.std(axis=0)).T])
        kept = np.arange(n) % GROUPS != np.arange(-1, GROUPS)[:, None]
        normal = (design * kept[:, None]) @ design.T
        if np.linalg.eigvalsh(normal).min() < DETERMINED * n:
            return None
        hat = np.linalg.solve(normal, design[None])  # (fits, 3, entities)
        free = 1 - np.sum(design * hat, axis=1)
        if free[kept].min() < TOLERANCE:
            return None
        exact = free[kept].min() < 1 - LEVERAGE
        # A left-out group is subtracted again, so its weights need only be smooth and moderate.
        free = np.where(kept, free, np.maximum(free, 1 - LEVERAGE))
        weights = np.array([hat[:, 1 + i] * hat[:, 1 + j] / free for i, j in PRODUCTS])
        wanted = np.array([hat, *(weights[:, :, None] * design)])
        # The weights serve a correction of order 1/n, which may be n times less exact.
        basis = _basis(design, wanted[1:].reshape(-1, n), 1e-14 if exact else TOLERANCE * n)
        moments = (wanted[1:] * kept[:, None]) @ design.T
        least = np.float64 if exact else np.float32
        return cls(
            weights * kept, moments, basis, wanted @ basis.T, least, design[1] @ design[2] / n
        )

    def products(self, first: Reader, second: Reader) -> Floats:
        """Return (products, fits): the patterns' inner products, debiased for shared noise.

        The bias is the weighted sum of each entity's residual products. It is expanded here, so
        that no fit has to form its residuals. The products of blocks of features add up to those of
        the whole states.
        """
        dots, sums = self._sums(first, second)
        slopes = [self._mix(0, side) for side in sums]
        debiased = []
        for place, (i, j) in enumerate(PRODUCTS):
            patterns = slopes[i] @ slopes[j].mT
            crossed = [
                np.vecdot(slopes[x], self._mix(1 + place, sums[y])).sum(axis=1)
                for x, y in {(i, j), (j, i)}
            ]
            fitted = np.sum(patterns * self.moments[place], axis=(1, 2))
            noise = self.weights[place] @ dots[place] + fitted - 2 * np.mean(crossed, axis=0)
            debiased.append(patterns[:, 1 + i, 1 + j] - noise)
        return np.array(debiased)

    def _sums(self, *readers: Reader) -> tuple[Floats, Floats]:
        """Accumulate sums group by group, in the states' own precision.

        Returns each entity's products, and (2, fits, rows, hidden) sums of states under `basis`.
        """
        origins = [read(slice(1))[0] for read in readers]
        dtype = np.result_type(*origins, self.least)
        dots = np.empty((len(PRODUCTS), self.basis.shape[1]))
        sums = np.empty((2, 1 + GROUPS, len(self.basis), len(origins[0])), dtype)
        for group in range(GROUPS):
            rows = slice(group, None, GROUPS)
            states = [np.subtract(readers[s](rows), origins[s], dtype=dtype) for s in (0, 1)]
            dots[:, rows] = [np.vecdot(states[i], states[j]) for i, j in PRODUCTS]
            for side, side_states in zip(sums, states, strict=True):
                np.matmul(self.basis[:, rows].astype(dtype), side_states, out=side[1 + group])
        sums[:, 1:].sum(axis=1, out=sums[:, 0])
        np.subtract(sums[:, :1], sums[:, 1:], out=sums[:, 1:])
        return dots, sums

    def _mix(self, kind: int, sums: Floats) -> Floats:
        return (self.mixtures[kind].astype(sums.dtype) @ sums).astype(np.float64)


def _basis(design: Floats, rows: Floats, error: float) -> Floats:
    """Return orthonormal rows that span the design exactly, and `rows` to within `error`.

    The fits weight the entities almost alike, so few are needed.
    """
    exact = np.linalg.qr(design.T)[0].T
    rows = rows / np.linalg.norm(rows, axis=1, keepdims=True)
    _, sizes, rest = np.linalg.svd(rows - rows @ exact.T @ exact, full_matrices=False)
    return np.linalg.qr(np.vstack([exact, rest[sizes > error]]).T)[0].T


def jackknife_error(fits: Floats) -> float:
    """Return a statistic's standard error from its (1 + GROUPS,) fits, the full fit first."""
    return float(np.sqrt((GROUPS - 1) * fits[1:].var()))

"""Whether two attributes are stored along the same direction: the joint-pattern cosine."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtri, stdtrit

from numlens.analysis.correlations import DETERMINED
from numlens.arrays import Floats

GROUPS = 20  # of the jackknife
THRESHOLD = 0.25
ENCODED_ABOVE = 3  # standard errors by which a pattern's squared length must exceed zero


@dataclass(frozen=True)
class Overlap:
    cosine: float = np.nan  # debiased, and so not confined to [−1, 1]
    low: float = np.nan
    high: float = np.nan
    verdict: str = "undetermined"  # or overlapping, separate


def pattern_overlap(
    states_a: ArrayLike, states_b: ArrayLike, values_a: ArrayLike, values_b: ArrayLike
) -> Overlap:
    """Compare how states move with a (b held fixed) and how they move with b (a held fixed).

    Row i of each argument is the same entity; `states_a` come from prompts on a. The values are
    only standardised, so pass skewed ones as `normal_scores`.
    """
    a, b = np.asarray(states_a), np.asarray(states_b)
    values = np.column_stack([values_a, values_b]).astype(np.float64)
    if a.ndim != 2 or a.shape != b.shape or values.shape != (len(a), 2):
        raise ValueError("Both states must be (entities, hidden), with one value per entity.")
    if not all(np.isfinite(array).all() for array in (a, b, values)):
        raise ValueError("States and values must be finite. Keep the entities that have both.")
    if len(a) < GROUPS or not np.ptp(values, axis=0).all():
        return Overlap()
    design = np.column_stack([np.ones(len(a)), (values - values.mean(axis=0)) / values.std(axis=0)])
    # Fit 0 has every entity, and each other fit leaves one group out.
    kept = (np.arange(len(a)) % GROUPS != np.arange(-1, GROUPS)[:, None])[:, None]
    normal = (design.T * kept) @ design
    if np.linalg.eigvalsh(normal).min() < DETERMINED * len(a):
        return Overlap()
    hat = np.linalg.solve(normal, design.T * kept)  # (fits, 3, entities)
    first, second = _Side.fit(a, 1, design, normal), _Side.fit(b, 2, design, normal)
    products = [
        _debiased(design, hat, *pair)
        for pair in ((first, second), (first, first), (second, second))
    ]

    lengths = np.array(products[1:])
    if not (lengths[:, 0] > 0).all():
        return Overlap()
    cosines = products[0] / np.sqrt(
        np.where((lengths > 0).all(axis=0), lengths.prod(axis=0), np.nan)
    )
    margin = stdtrit(GROUPS - 1, 0.975) * _jackknife_error(cosines)
    low, high, verdict = cosines[0] - margin, cosines[0] + margin, "undetermined"
    if all(length[0] > ENCODED_ABOVE * _jackknife_error(length) for length in lengths):
        if low > THRESHOLD or high < -THRESHOLD:
            verdict = "overlapping"
        elif low > -THRESHOLD and high < THRESHOLD:
            verdict = "separate"
    return Overlap(float(cosines[0]), float(low), float(high), verdict)


def normal_scores(values: Floats) -> Floats:
    """Return the normal quantiles of the values' mid-ranks."""
    _, group, counts = np.unique(values, return_inverse=True, return_counts=True)
    return ndtri((np.cumsum(counts) - counts / 2) / len(values))[group]


@dataclass(frozen=True)
class _Side:
    """One attribute's states, and their regression on the design in every fit."""

    states: Floats  # (entities, hidden)
    slopes: Floats  # (fits, 3, hidden)
    term: int  # the attribute's own column of the design

    @classmethod
    def fit(cls, states: Floats, term: int, design: Floats, normal: Floats) -> "_Side":
        states = np.subtract(states, states[0], dtype=np.float64)
        groups = np.array([design[g::GROUPS].T @ states[g::GROUPS] for g in range(GROUPS)])
        total = groups.sum(axis=0, keepdims=True)
        return cls(states, np.linalg.inv(normal) @ np.concatenate([total, total - groups]), term)

    def against(self, other: "_Side") -> Floats:
        """Return (fits × 3, entities): each slope times each of the other's states."""
        return self.slopes.reshape(-1, self.states.shape[1]) @ other.states.T


def _debiased(design: Floats, hat: Floats, x: _Side, y: _Side) -> Floats:
    """Return, for each fit, x's pattern times y's, less what their shared noise adds."""
    i, j, patterns = x.term, y.term, x.slopes @ y.slopes.mT
    # Each entity's residuals multiplied together, expanded so that no fit has to form them.
    cross = (2 * x.against(x) if x is y else x.against(y) + y.against(x)).reshape(hat.shape)
    residuals = np.vecdot(x.states, y.states) + np.sum(
        design.T * (patterns @ design.T - cross), axis=1
    )
    leverage = np.sum(design.T * hat, axis=1)
    with np.errstate(divide="ignore", invalid="ignore"):
        return patterns[:, i, j] - np.sum(
            hat[:, i] * hat[:, j] * residuals / (1 - leverage), axis=1
        )


def _jackknife_error(fits: Floats) -> float:
    return float(np.sqrt((GROUPS - 1) * fits[1:].var()))

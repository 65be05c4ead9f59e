"""Partial least squares with one target, every rank from one fit."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from numlens.arrays import Floats

# The residual counts as explained once its covariance with the features has fallen this far.
CONVERGED = 1e-10
# A direction along which standardised states vary less than this is float32 rounding noise.
FLAT = 1e-5
# A quadratic form in the Gram matrix is rounding noise below this share of its trace.
GRAM_NOISE = 1e-14


@dataclass(frozen=True)
class PLSPath:
    """The probes of rank 1 to `max_rank`, in the units of the states.

    Past `rank`, the number of components that the data supports, the last probe repeats.
    """

    weights: Floats  # (max_rank, hidden)
    intercepts: Floats  # (max_rank,)
    rank: int
    mean: Floats  # (hidden,)

    def predict(self, states: ArrayLike) -> Floats:
        """Return (rows, max_rank) predictions from (rows, hidden) states, in the values' unit."""
        return np.asarray(states, dtype=np.float64) @ self.weights.T + self.intercepts


def fit_pls(states: ArrayLike, values: ArrayLike, max_rank: int = 50) -> PLSPath:
    """Fit a PLS probe of every rank, as scikit-learn's `PLSRegression` would fit each.

    Args:
        states: (rows, hidden). Each feature is standardised.
        values: (rows,), all finite, in any unit.
        max_rank: The most components.
    """
    values = np.asarray(values, dtype=np.float64)
    if values.ndim != 1 and values.shape[1:] != (1,):
        raise ValueError(f"`values` must have one number per row, not shape {values.shape}.")
    return fit_pls_many(states, values.reshape(-1, 1), max_rank=max_rank)[0]


def fit_pls_many(states: ArrayLike, values: Floats, max_rank: int = 50) -> list[PLSPath]:
    """Fit a path to each column of (rows, targets) `values`, sharing the work on the states."""
    states = np.asarray(states)
    if states.ndim != 2 or len(states) != len(values) or len(states) < 2 or max_rank < 1:
        raise ValueError(
            "PLS needs states of shape (rows, hidden), a value for each of at least two rows and "
            f"a positive max_rank. Got {states.shape}, {len(values)} values and {max_rank}."
        )
    if not np.isfinite(values).all():
        raise ValueError("PLS needs finite values. Drop the rows with missing ones.")
    features, mean, scale = standardise(states)
    centred = np.where(np.ptp(values, axis=0) > 0, values - values.mean(axis=0), 0.0)
    weights, ranks = _components(features, centred.T.copy(), max_rank)
    weights *= np.divide(1, scale, out=np.zeros_like(scale), where=scale > 0)
    return [
        PLSPath(path, offset - path @ mean, int(rank), mean)
        for path, offset, rank in zip(weights, values.mean(axis=0), ranks, strict=True)
    ]


def standardise(states: Floats) -> tuple[Floats, Floats, Floats]:
    """Return float64 z-scores, means and SDs. A feature that is constant gets zeros."""
    precision = np.finfo(states.dtype if states.dtype.kind == "f" else np.float64).eps
    high, low = states.max(axis=0).astype(np.float64), states.min(axis=0).astype(np.float64)
    if not (np.isfinite(high).all() and np.isfinite(low).all()):
        raise ValueError("The states hold NaN or infinity.")
    # Scaling up a feature that moves by one rounding step would give it a huge coefficient.
    varies = high - low > 2 * precision * np.maximum(np.abs(high), np.abs(low))
    features = states.astype(np.float64)
    mean = features.mean(axis=0)
    features -= mean
    variance = np.einsum("ij,ij->j", features, features) / (len(features) - 1)
    scale = np.where(varies, np.sqrt(variance), 0)
    features *= np.divide(1, scale, out=np.zeros_like(scale), where=varies)
    return features, mean, scale


def _components(features: Floats, residual: Floats, max_rank: int) -> tuple[Floats, Floats]:
    """Return the coefficients at each rank, (targets, max_rank, hidden), and each target's rank.

    With more features than rows, directions are kept as combinations of rows, so that each
    step needs the Gram matrix alone.
    """
    (rows, hidden), targets = features.shape, len(residual)
    gram = features @ features.T if hidden > rows else None
    scores = np.zeros((targets, max_rank, rows))
    directions = np.zeros((targets, max_rank, min(rows, hidden)))
    loadings = np.zeros((targets, max_rank, 1))
    active, ranks = np.ones(targets, dtype=bool), np.zeros(targets, dtype=int)

    for k in range(min(max_rank, rows - 1, hidden)):
        if gram is None:
            direction: Floats = residual @ features
            score = direction @ features.T
            covariance = np.sum(direction**2, axis=1)
        else:
            direction, score = residual.copy(), residual @ gram
            covariance = np.sum(score * residual, axis=1)
            active &= covariance > GRAM_NOISE * gram.trace() * np.sum(residual**2, axis=1)
        if k == 0:
            initial = covariance
        # Twice, and against every earlier score: anything less drifts by rank 20.
        for _ in range(2):
            shared = score[:, None] @ scores[:, :k].mT
            score -= (shared @ scores[:, :k])[:, 0]
            direction -= (shared @ directions[:, :k])[:, 0]
        spread = np.sum(score**2, axis=1)
        active &= (covariance > CONVERGED**2 * initial) & (spread > FLAT**2 * rows * covariance)
        if not active.any():
            break
        unit = np.divide(1, np.sqrt(spread), out=np.zeros(targets), where=active)[:, None]
        scores[:, k], directions[:, k] = score * unit, direction * unit
        loadings[:, k, 0] = np.sum(scores[:, k] * residual, axis=1)
        residual -= scores[:, k] * loadings[:, k]
        ranks += active

    weights = np.cumsum(directions * loadings, axis=1)
    if gram is not None:
        weights = (weights.reshape(-1, rows) @ features).reshape(targets, max_rank, hidden)
    for path, rank in zip(weights, ranks, strict=True):
        path[rank:] = path[rank - 1]  # a product rounds equal rows differently
    return weights, ranks

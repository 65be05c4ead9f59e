"""Spearman correlations, plain and partial, for many columns at once."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtri, stdtr

from numlens.arrays import Floats

# Ranks keep less of their variance than this only where a covariate determines them.
DETERMINED = 1e-12


def unit_ranks(values: Floats) -> Floats:
    """Rank along the last axis, ties averaged, then centre and scale to unit length.

    The dot product of two results is Spearman's correlation. A constant gives NaN.
    """
    n = values.shape[-1]
    order = np.argsort(values, axis=-1)
    ordered = np.take_along_axis(values, order, axis=-1)
    tied = ordered[..., 1:] == ordered[..., :-1]
    position = np.arange(n, dtype=np.float64)
    centred = np.broadcast_to(position - (n - 1) / 2, values.shape).copy()
    rows = tied.any(axis=-1)
    if rows.any():
        first, last = np.zeros_like(centred[rows]), np.full_like(centred[rows], n - 1)
        first[:, 1:] = np.maximum.accumulate(np.where(tied[rows], 0, position[1:]), axis=1)
        ends = np.where(tied[rows], n - 1, position[:-1])
        last[:, :-1] = np.minimum.accumulate(ends[:, ::-1], axis=1)[:, ::-1]
        centred[rows] = (first + last - (n - 1)) / 2
    ranks = np.empty_like(centred)
    np.put_along_axis(ranks, order, centred, axis=-1)
    with np.errstate(invalid="ignore"):
        ranks /= np.sqrt(np.einsum("...i,...i->...", ranks, ranks))[..., None]
    return ranks


def correlate_ranks(x: Floats, y: Floats, given: Floats | None = None) -> Floats:
    """Correlate `unit_ranks` x (m, n) with y (n,), holding `given` (c, n) fixed."""
    undefined = np.full(len(x), np.nan)
    if given is None:
        return np.clip(x @ y, -1, 1) if len(y) > 2 else undefined
    if len(y) <= len(given) + 3 or np.isnan(given).any():
        return undefined
    _, spread, basis = np.linalg.svd(given, full_matrices=False)
    basis = basis[spread**2 > DETERMINED]
    y = y - (basis @ y) @ basis
    x_var, y_var = 1 - np.sum((x @ basis.T) ** 2, axis=1), y @ y
    defined = (x_var > DETERMINED) & (y_var > DETERMINED)
    lengths = np.sqrt(np.abs(x_var * y_var))
    return np.clip(np.divide(x @ y, lengths, out=undefined, where=defined), -1, 1)


def partial_spearman(x: ArrayLike, y: ArrayLike, given: ArrayLike | None = None) -> Any:
    """Return Spearman's r(x, y | given), the rank correlation with `given` held fixed.

    Args:
        x: (n,), or (n, m) to correlate each of m columns with y.
        y: (n,).
        given: (n,), (n, covariates), or None for the plain correlation.

    Returns:
        A float for x (n,), and an array (m,) for x (n, m). It is NaN for a constant, for too few
        rows, and where `given` determines x or y. Rows with NaN are dropped before ranking, column
        by column.
    """
    x, y = np.asarray(x, dtype=np.float64), np.asarray(y, dtype=np.float64)
    z = np.empty((len(y), 0)) if given is None else np.asarray(given, dtype=np.float64)
    if y.ndim != 1 or x.ndim not in (1, 2) or not len(x) == len(y) == len(z):
        raise ValueError(f"x, y and given must share their rows: {x.shape}, {y.shape}, {z.shape}.")
    columns, covariates = np.atleast_2d(x.T), np.atleast_2d(z.T)
    present = ~np.isnan(columns) & ~np.isnan(y) & ~np.isnan(covariates).any(axis=0)
    alike: dict[bytes, list[int]] = {}
    for column, rows in enumerate(present):
        alike.setdefault(rows.tobytes(), []).append(column)

    result = np.full(len(columns), np.nan)
    for group in alike.values():
        rows = present[group[0]]
        if rows.sum() > 2:
            result[group] = correlate_ranks(
                unit_ranks(columns[np.ix_(group, rows)]),
                unit_ranks(y[rows]),
                unit_ranks(covariates[:, rows]) if len(covariates) else None,
            )
    return float(result[0]) if x.ndim == 1 else result


def influences(x: Floats, y: Floats, given: Floats | None = None) -> tuple[Floats, int]:
    """Return what each row adds to the error of r(x, y | given), and the rank of `given`.

    `x` is (n, m), and the result is (m, n). Each of its rows sums to 0, and its squares to the
    sampling variance of that correlation. None of the arguments may hold NaN.
    """
    ranks, held = np.nan_to_num(unit_ranks(np.vstack([x.T, y]))), 0
    if given is not None:
        _, spread, basis = np.linalg.svd(unit_ranks(np.atleast_2d(given.T)), full_matrices=False)
        basis = basis[spread**2 > DETERMINED]
        ranks, held = ranks - ranks @ basis.T @ basis, len(basis)
    ranks /= np.maximum(np.linalg.norm(ranks, axis=1, keepdims=True), DETERMINED)
    of_x, of_y = ranks[:-1], ranks[-1]
    return of_x * of_y - (of_x @ of_y)[:, None] / 2 * (of_x**2 + of_y**2), held


def rank_influences(x: Floats, y: Floats, given: Floats | None = None) -> Floats:
    """Return what each row adds to the error of r(x, y | given), through the others' ranks too.

    All are (n,) and hold no NaN. The result is the slope of that correlation in each row's weight,
    so a resample's r differs from the sample's by its sum over the rows drawn, to first order.
    """
    xy, of_xy = _with_influences(x, y)
    if given is None:
        return of_xy
    (xz, of_xz), (yz, of_yz) = _with_influences(x, given), _with_influences(y, given)
    x_var, y_var = 1 - xz**2, 1 - yz**2
    covariance = xy - xz * yz
    through_variances = covariance * (xz * of_xz / x_var + yz * of_yz / y_var)
    return (of_xy - yz * of_xz - xz * of_yz + through_variances) / np.sqrt(x_var * y_var)


def _with_influences(x: Floats, y: Floats) -> tuple[float, Floats]:
    groups = [np.unique(values, return_inverse=True)[1] for values in (x, y)]

    def below(side: int, weights: Floats) -> Floats:
        """Sum the weights of the smaller values, and half of those of the equal ones."""
        sums = np.bincount(groups[side], weights)
        return (sums.cumsum() - sums / 2)[groups[side]]

    ranks = [below(side, np.ones(len(x))) - len(x) / 2 for side in (0, 1)]
    x_length, y_length = (np.sqrt(centred @ centred) for centred in ranks)
    u, v = ranks[0] / x_length, ranks[1] / y_length
    rho = float(u @ v)
    own = u * v - rho / 2 * (u**2 + v**2)
    return rho, own - below(0, v - rho * u) / x_length - below(1, u - rho * v) / y_length


def p_value(rho: ArrayLike, n: ArrayLike) -> Floats:
    """Return the two-sided p of a plain Spearman correlation, by SciPy's t approximation."""
    rho, freedom = np.asarray(rho, dtype=np.float64), np.asarray(n, dtype=np.float64) - 2
    with np.errstate(divide="ignore", invalid="ignore"):
        return 2 * stdtr(freedom, -np.abs(rho) * np.sqrt(freedom / (1 - rho**2)))


def fisher_interval(rho: ArrayLike, n: ArrayLike, level: float = 0.95) -> tuple[Floats, Floats]:
    """Return a Spearman correlation's interval, by Bonett and Wright's standard error.

    For a partial correlation, take one off `n` for each covariate.
    """
    rho, freedom = np.asarray(rho, dtype=np.float64), np.asarray(n, dtype=np.float64) - 3
    margin = ndtri((1 + level) / 2) * np.sqrt(
        (1 + rho**2 / 2) / np.where(freedom > 0, freedom, np.nan)
    )
    with np.errstate(divide="ignore"):
        return np.tanh(np.arctanh(rho) - margin), np.tanh(np.arctanh(rho) + margin)


def mean_defined(values: ArrayLike, axis: int = -1) -> Any:
    """Return `nanmean`, with no warning if all are NaN."""
    values = np.asarray(values, dtype=np.float64)
    with np.errstate(invalid="ignore"):
        return np.nansum(values, axis=axis) / np.sum(~np.isnan(values), axis=axis)

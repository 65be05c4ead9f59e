"""Bootstrap and clustered 95% intervals, sampling by entity."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import stdtrit

from numlens.analysis.correlations import (
    DETERMINED,
    influences,
    mean_defined,
    partial_spearman,
    rank_influences,
)
from numlens.arrays import Floats, Ints

TRIMMED = 0.2
# Over this many rows, ranking afresh in each resample moves the ends of a correlation's interval
# about as little as another seed does, and takes far longer than the first order.
MOST_RERANKED = 800


class Estimate(NamedTuple):
    """A statistic and the ends of its interval, each NaN where there is none."""

    value: float = np.nan
    low: float = np.nan
    high: float = np.nan

    def columns(self, name: str, prefix: str = "") -> dict[str, float]:
        """Return it as a row's fields: `name`, and `low` and `high` after any `prefix`."""
        return {name: self.value, f"{prefix}low": self.low, f"{prefix}high": self.high}


def clustered_ratio(
    above: ArrayLike, below: ArrayLike, *, clusters: ArrayLike, level: float = 0.95
) -> Estimate:
    """Return sum(above) / sum(below), with a t interval over at least three clusters.

    The three arguments are (rows,). Rows of one cluster, such as an entity, are sampled together.
    """
    places, names = pd.factorize(np.asarray(clusters))
    sums_above, sums_below = (
        np.bincount(places, np.nan_to_num(np.asarray(terms, float))) for terms in (above, below)
    )
    count, total = len(names), sums_below.sum()
    if total == 0 or count < 3:
        return Estimate()
    ratio = sums_above.sum() / total
    squares = np.sum((sums_above - ratio * sums_below) ** 2) * count / (count - 1)
    margin = stdtrit(count - 1, (1 + level) / 2) * np.sqrt(squares) / abs(total)
    return Estimate(ratio, ratio - margin, ratio + margin)


def clustered_mean(values: ArrayLike, *, clusters: ArrayLike, level: float = 0.95) -> Estimate:
    """Return the mean of the values that are not NaN, with the interval of `clustered_ratio`."""
    values = np.asarray(values, float)
    known = ~np.isnan(values)
    return clustered_ratio(
        values[known], known[known], clusters=np.asarray(clusters)[known], level=level
    )


def trimmed_mean(values: Floats, weights: Floats) -> Floats:
    """Return the weighted mean of (rows,) values, less the lowest and highest fifth of the weight.

    `weights` is (rows,) or, for a mean under each of several, (samples, rows).
    """
    order = np.argsort(values)
    with np.errstate(divide="ignore", invalid="ignore"):
        shares = weights[..., order] / weights.sum(axis=-1, keepdims=True)
    kept = np.diff(shares.cumsum(axis=-1).clip(TRIMMED, 1 - TRIMMED), prepend=TRIMMED)
    return kept @ values[order] / (1 - 2 * TRIMMED) if len(values) else np.nan * kept.sum(axis=-1)


@dataclass(frozen=True)
class Resampled:
    """A statistic with its bootstrap draws. Arithmetic pairs the draws of one `Bootstrap`."""

    value: float = np.nan
    draws: Floats = field(default_factory=lambda: np.full(1, np.nan))
    n: int = 0  # entities behind it, or behind the smallest of its parts

    def __sub__(self, other: "Resampled") -> "Resampled":
        return Resampled(self.value - other.value, self.draws - other.draws, min(self.n, other.n))

    def __abs__(self) -> "Resampled":
        return Resampled(abs(self.value), np.abs(self.draws), self.n)

    def __mul__(self, factor: float) -> "Resampled":
        return Resampled(factor * self.value, factor * self.draws, self.n)

    @staticmethod
    def of(function: Callable[..., Any], *parts: "Resampled") -> "Resampled":
        """Apply an elementwise function to the parts' values, and to their paired draws."""
        with np.errstate(divide="ignore", invalid="ignore"):
            value = function(*(np.float64(part.value) for part in parts))
            draws = function(*np.broadcast_arrays(*(part.draws for part in parts)))
        return Resampled(float(value), draws, min(part.n for part in parts))

    @staticmethod
    def mean(parts: Iterable["Resampled"]) -> "Resampled":
        """Average those that are defined."""
        defined = [part for part in parts if not np.isnan(part.value)]
        if not defined:
            return Resampled()
        draws = np.mean(np.broadcast_arrays(*(part.draws for part in defined)), axis=0)
        return Resampled(
            float(np.mean([part.value for part in defined])), draws, min(part.n for part in defined)
        )

    @property
    def p(self) -> float:
        """The two-sided p of a true value of 0: the least level whose interval leaves 0 out."""
        if np.isnan(self.estimate().low):
            return np.nan
        fewer = min(np.sum(self.draws <= 0), np.sum(self.draws >= 0))
        return min(1.0, 2 * (1 + int(fewer)) / (1 + len(self.draws)))

    def estimate(self) -> Estimate:
        """Return the 95% percentile interval, or none if over a tenth of draws are undefined."""
        defined = self.draws[np.isfinite(self.draws)]
        if np.isnan(self.value) or len(defined) < 0.9 * len(self.draws):
            return Estimate(self.value)
        return Estimate(self.value, *map(float, np.quantile(defined, [0.025, 0.975])))


def simultaneous(parts: Sequence[Resampled]) -> list[Estimate]:
    """Return simultaneous 95% intervals (max-t). The parts must share their resamples.

    Each margin is the part's standard error times a quantile of the largest standardised error.
    """
    usable = [not np.isnan(part.estimate().low) for part in parts]
    errors = [part.draws - part.value for part, use in zip(parts, usable, strict=True) if use]
    if not errors:
        return [Estimate(part.value) for part in parts]
    spreads = np.maximum(np.nanstd(errors, axis=1, keepdims=True), DETERMINED)
    width = np.quantile(np.nan_to_num(np.abs(errors) / spreads).max(axis=0), 0.95)
    margins = np.full(len(parts), np.nan)
    margins[usable] = width * spreads[:, 0] + DETERMINED
    return [
        Estimate(p.value, p.value - m, p.value + m) for p, m in zip(parts, margins, strict=True)
    ]


def resampled_frame(statistics: Mapping[str, Resampled]) -> pd.DataFrame:
    """Return named statistics as a table to save, which `read_resampled` reads back."""
    rows = [
        (name, statistic.value, statistic.draws, statistic.n)
        for name, statistic in statistics.items()
    ]
    return pd.DataFrame(rows, columns=["statistic", "value", "draws", "n"])


def read_resampled(frame: pd.DataFrame) -> dict[str, Resampled]:
    return {
        r.statistic: Resampled(r.value, np.array(r.draws, float), r.n) for r in frame.itertuples()
    }


class Bootstrap:
    """Bootstrap resamples of entities, determined by their set and the seed."""

    def __init__(
        self, entities: Iterable[str], draws: int, rng: np.random.Generator, share: float = 1
    ) -> None:
        """Draw the resamples, each of `share` times as many entities as the set."""
        self.share = share
        self._entities = pd.Index(sorted(set(entities)))
        n = len(self._entities)
        self._counts = np.zeros((n, draws))  # how often each entity is in each resample
        drawn = rng.integers(max(n, 1), size=(round(share * n), draws))
        np.add.at(self._counts, (drawn, np.arange(draws)), 1)

    def ratio(self, entities: ArrayLike, above: Floats, below: Floats) -> Resampled:
        """Return sum(above) / sum(below), over rows that each belong to an entity."""
        counts = self._counts[self._entities.get_indexer(entities)]
        with np.errstate(divide="ignore", invalid="ignore"):
            value, draws = above.sum() / below.sum(), above @ counts / (below @ counts)
        return Resampled(float(value), draws, len(np.unique(entities)))

    def trimmed_mean(self, entities: ArrayLike, values: Floats, weights: Floats) -> Resampled:
        """Return the `trimmed_mean` of rows that each belong to an entity."""
        counts = self._counts[self._entities.get_indexer(entities)]
        value, draws = (trimmed_mean(values, each) for each in (weights, weights * counts.T))
        return Resampled(float(value), draws, len(np.unique(entities)))

    def coefficients(self, entities: ArrayLike, x: Floats, y: Floats) -> list[Resampled]:
        """Regress (rows,) `y` on the columns of `x`, with no intercept. Singular fits are NaN."""
        counts = self._counts[self._entities.get_indexer(entities)]
        weights = np.column_stack([np.ones(len(y)), counts])  # the sample itself comes first
        squares = np.einsum("rd,ri,rj->dij", weights, x, x, optimize=True)
        fits = (
            np.linalg.pinv(squares, hermitian=True) @ (weights.T @ (x * y[:, None]))[..., None]
        )[..., 0]
        fits[np.linalg.matrix_rank(squares, hermitian=True, rtol=DETERMINED) < x.shape[1]] = np.nan
        return [Resampled(float(fit[0]), fit[1:], len(np.unique(entities))) for fit in fits.T]

    def spearman(
        self, entities: ArrayLike, x: Floats, y: Floats, given: Floats | None = None
    ) -> Resampled:
        """Return r(x, y | given), averaged over x's columns, ranking afresh in each resample.

        `x` and `given` are (rows,) or (rows, columns). `y` is (rows,), and `entities` names each
        row's. With columns of `given`, or many rows, a resample's r is taken to first order.
        """
        x = x[:, None] if x.ndim == 1 else x
        observed = partial_spearman(x, y, given)
        if np.isnan(observed).all():
            return Resampled()
        places, value = self._entities.get_indexer(entities), float(mean_defined(observed))
        defined = x[:, ~np.isnan(observed)]

        def errors(parts: Floats) -> Floats:
            by_entity = np.bincount(places, parts.mean(axis=0), len(self._entities))
            return by_entity @ self._counts / self.share

        if given is not None and given.ndim == 2:
            parts, held = influences(defined, y, given)
            # The residuals of a fit vary less than the errors do, by its degrees of freedom.
            parts *= np.sqrt(len(y) / (len(y) - held - 1))
            fisher = np.arctanh(np.clip(value, DETERMINED - 1, 1 - DETERMINED))
            draws = np.tanh(fisher + errors(parts) * np.cosh(fisher) ** 2)
        elif len(y) > MOST_RERANKED:
            # Not on Fisher's scale, which near 1 would make far too much of one outlier.
            parts = np.array([rank_influences(column, y, given) for column in defined.T])
            draws = np.clip(value + errors(parts), -1, 1)
        else:
            # Ranks of so few rows fit in 16 bits, and small arrays need no fresh pages.
            draws = _reranked(defined, y, given, self._counts[places].T.astype(np.int16, "C"))
        return Resampled(value, draws, len(y))


class _Ranks(NamedTuple):
    centred: Ints  # (resamples, rows), and doubled, so that ties are whole numbers too
    length: Floats  # (resamples,)


def _reranked(x: Floats, y: Floats, given: Floats | None, counts: Ints) -> Floats:
    """Return r(x, y | given) under each row of `counts`, averaged over x's columns."""

    def correlate(a: _Ranks, b: _Ranks) -> Floats:
        return _dot(a.centred, b.centred, counts) / (a.length * b.length)

    ry, rz = _ranks(y, counts), None if given is None else _ranks(given, counts)
    draws = []
    for column in x.T:
        rx = _ranks(column, counts)
        rho = correlate(rx, ry)
        if rz is not None:
            xz, yz = correlate(rx, rz), correlate(ry, rz)
            defined = np.minimum(1 - xz**2, 1 - yz**2) > DETERMINED
            rho = (rho - xz * yz) / np.sqrt(np.where(defined, (1 - xz**2) * (1 - yz**2), np.nan))
        draws.append(np.clip(rho, -1, 1))
    return mean_defined(draws, axis=0)


def _ranks(values: Floats, counts: Ints) -> _Ranks:
    """Rank without sorting again: an entity's rank is the number of draws below it."""
    order = np.argsort(values)
    below = np.zeros((len(counts), len(values) + 1), counts.dtype)
    np.cumsum(counts.take(order, axis=1), axis=1, out=below[:, 1:])
    centred = below.take(values[order].searchsorted(values, "left"), axis=1)
    centred += below.take(values[order].searchsorted(values, "right"), axis=1)
    centred -= below[:, -1:]
    length = np.sqrt(_dot(centred, centred, counts))
    return _Ranks(centred, np.where(length > 0, length, np.nan))


def _dot(a: Ints, b: Ints, counts: Ints) -> Floats:
    return np.einsum("ij,ij,ij->i", counts, a, b, dtype=float)

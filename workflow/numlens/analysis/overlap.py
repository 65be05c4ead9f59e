"""Whether two attributes are stored along the same direction: the joint-pattern cosine."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtri, stdtrit

from numlens.analysis.jackknife import GROUPS, Jackknife, jackknife_error
from numlens.analysis.label_noise import RELIABILITY, noise_cosine
from numlens.arrays import Floats

THRESHOLD = 0.25
CRITICAL = float(stdtrit(GROUPS - 1, 0.975))
ENCODED_ABOVE = 3  # standard errors by which a pattern's squared length must exceed zero


@dataclass(frozen=True)
class Overlap:
    """The cosine between two attributes' patterns, with a 95% interval."""

    cosine: float = np.nan  # debiased, and so not confined to [−1, 1]
    low: float = np.nan
    high: float = np.nan
    verdict: str = "undetermined"  # or overlapping, separate: whether the cosine is large or small
    # The sign of the patterns' product. With no lengths to divide by, it needs far less data.
    direction: str = "undetermined"  # or aligned, opposed
    t: float = np.nan  # that product, in standard errors
    encoded: bool = False  # whether both patterns are clearly there
    noise_cosine: float = np.nan  # what noisy labels would give orthogonal storage
    t_beyond_noise: float = np.nan  # by how many standard errors the product exceeds that


def pattern_overlap(
    states_a: ArrayLike,
    states_b: ArrayLike,
    values_a: ArrayLike,
    values_b: ArrayLike,
    *,
    reliability: float = RELIABILITY,
) -> Overlap:
    """Compare how states move with a (b held fixed) and how they move with b (a held fixed).

    Args:
        states_a: (entities, hidden), from prompts on attribute a.
        states_b: (entities, hidden), from prompts on b. Row i of each argument is one entity.
        values_a: (entities,). Values are only standardised, so pass skewed ones as `normal_scores`.
        values_b: (entities,).
        reliability: The share of a label's variance that is no noise. Give 1 only if the labels are
            just what the model knows.
    """
    a, b = np.asarray(states_a), np.asarray(states_b)
    values = np.column_stack([values_a, values_b]).astype(np.float64)
    if a.ndim != 2 or a.shape != b.shape or values.shape != (len(a), 2):
        raise ValueError("Both states must be (entities, hidden), with one value per entity.")
    if not all(np.isfinite(array).all() for array in (a, b, values)):
        raise ValueError("States and values must be finite. Keep the entities that have both.")
    if (jackknife := Jackknife.of(values)) is None:
        return Overlap()
    products = jackknife.products(a.__getitem__, b.__getitem__)
    return judge_overlap(products, jackknife.correlation, reliability)


def judge_overlap(
    products: Floats, correlation: float, reliability: float = RELIABILITY
) -> Overlap:
    """Return the overlap, from `Jackknife.products` and the two attributes' correlation."""
    lengths = products[1:]
    t, noise = _t_value(products[0]), noise_cosine(correlation, reliability)
    direction = "aligned" if t > CRITICAL else "opposed" if t < -CRITICAL else "undetermined"
    # Scale by the lengths' arithmetic mean, or a pattern that only leaks the other would pass.
    beyond = _t_value(products[0] - max(noise, 0) * lengths.mean(axis=0))
    unsized = Overlap(direction=direction, t=t, noise_cosine=noise, t_beyond_noise=beyond)
    if not (lengths[:, 0] > 0).all():
        return unsized
    cosines = products[0] / np.sqrt(
        np.where((lengths > 0).all(axis=0), lengths.prod(axis=0), np.nan)
    )
    cosine, margin = float(cosines[0]), CRITICAL * jackknife_error(cosines)
    low, high, verdict = cosine - margin, cosine + margin, "undetermined"
    encoded = all(_t_value(length) > ENCODED_ABOVE for length in lengths)
    if encoded and low > max(THRESHOLD, noise) and beyond > CRITICAL and noise < 1:
        verdict = "overlapping"
    elif encoded and low > -THRESHOLD and high < THRESHOLD:
        verdict = "separate"
    return replace(unsized, cosine=cosine, low=low, high=high, verdict=verdict, encoded=encoded)


def _t_value(fits: Floats) -> float:
    error = jackknife_error(fits)
    return float(fits[0] / error) if error > 0 else np.nan


def normal_scores(values: Floats) -> Floats:
    """Return the normal quantiles of the values' mid-ranks. Both are (entities,)."""
    _, group, counts = np.unique(values, return_inverse=True, return_counts=True)
    return ndtri((np.cumsum(counts) - counts / 2) / len(values))[group]

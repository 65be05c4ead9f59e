"""Whether a model knows a value: its answer is near the truth, in rank and in the unit."""

import numpy as np
import pandas as pd

from numlens.analysis.transforms import Transform
from numlens.arrays import Floats

KNOWN_WITHIN = 0.1  # on the quantile scale
YEARS, FACTOR, SHARE_OF_THE_IQR = 10, 2, 0.25


def knows(
    output: pd.Series, *, truth: pd.Series, quantile: Transform, unit: str | None
) -> pd.Series:
    """Say whether each answer lies near the truth. An unparsed answer does not.

    The `quantile` scale is flat beyond the training values, where a model's usual guess would
    pass. So the answer must also be near in the attribute's `unit`.
    """
    answers, truths = output.to_numpy(float), truth.to_numpy(float)
    in_rank = np.abs(quantile(answers) - quantile(truths)) <= KNOWN_WITHIN
    in_unit = np.abs(answers - truths) <= _tolerance(answers, truths, quantile, unit)
    return pd.Series(in_rank & in_unit, output.index)


def is_size(quantile: Transform, unit: str | None) -> bool:
    """Say whether an attribute's values are sizes, which are compared by ratio."""
    lower, upper = quantile.inverse([0.25, 0.75])
    return unit not in ("year", "degree") and bool(0 <= FACTOR * lower < upper)


def _tolerance(answers: Floats, truths: Floats, quantile: Transform, unit: str | None) -> Floats:
    lower, upper = quantile.inverse([0.25, 0.75])
    if unit == "year":
        return np.full(len(truths), YEARS)
    if is_size(quantile, unit):
        return np.maximum(np.abs(answers), np.abs(truths)) * (1 - 1 / FACTOR)
    return np.full(len(truths), SHARE_OF_THE_IQR * (upper - lower))

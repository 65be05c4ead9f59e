"""Monotone transforms of an attribute's values, fitted on train."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import inv_boxcox1p

from numlens.arrays import Floats


@dataclass(frozen=True)
class Transform:
    """A monotone map from an attribute's unit to the scale that probes predict."""

    kind: str  # quantile, identity, log or yeo-johnson
    knots: Floats  # the distinct training values, ascending
    levels: Floats  # their images
    power: float = 1.0

    def __call__(self, values: ArrayLike) -> Floats:
        values = np.asarray(values, dtype=np.float64)
        if self.kind == "quantile":
            return np.where(np.isnan(values), np.nan, np.interp(values, self.knots, self.levels))
        if self.kind == "log":
            return np.sign(values) * np.log1p(np.abs(values))
        if self.kind == "yeo-johnson":
            from scipy.stats import yeojohnson  # a second to import, and rarely needed

            # Years can fit a power of 26, so the training range is scaled to [0, 1].
            low, high = yeojohnson(self.knots[[0, -1]], self.power)
            return (yeojohnson(values, self.power) - low) / (high - low)
        return values

    def inverse(self, scaled: ArrayLike) -> Floats:
        """Return values in the attribute's unit. Quantiles stay within the training range."""
        scaled = np.asarray(scaled, dtype=np.float64)
        if self.kind == "quantile":
            return np.interp(scaled, self.levels, self.knots)
        if self.kind == "log":
            return np.sign(scaled) * np.expm1(np.abs(scaled))
        if self.kind == "yeo-johnson":
            from scipy.stats import yeojohnson

            low, high = yeojohnson(self.knots[[0, -1]], self.power)
            raw = low + scaled * (high - low)
            return np.sign(raw) * inv_boxcox1p(
                np.abs(raw), np.where(raw < 0, 2 - self.power, self.power)
            )
        return scaled


def fit_transform(train: ArrayLike, kind: str) -> Transform:
    """Fit a scale of this `kind` on (entities,) training values, in the attribute's unit.

    `quantile` sends them to their mid-ranks, scaled to [0, 1].
    """
    train = np.asarray(train, dtype=np.float64)
    knots, counts = np.unique(train, return_counts=True)
    if kind == "quantile":
        return Transform(kind, knots, (np.cumsum(counts) - (counts + 1) / 2) / (len(train) - 1))
    if kind not in ("identity", "log", "yeo-johnson"):
        raise ValueError(f"Unknown transform {kind!r}.")
    power = 1.0
    if kind == "yeo-johnson":
        from scipy.stats import yeojohnson_normmax

        power = float(yeojohnson_normmax(train))
    return Transform(kind, knots, Transform(kind, knots, knots, power)(knots), power)


def fit_scales(facts: pd.DataFrame, kind: str) -> dict[str, Transform]:
    """Fit each attribute's transform on its training facts."""
    train = facts[facts["split"] == "train"].groupby("attribute")["value"]
    return {attribute: fit_transform(values, kind) for attribute, values in train}

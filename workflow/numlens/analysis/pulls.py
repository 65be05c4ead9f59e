"""Measure how far low and high distractors pull answers, on a common scale."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from numlens.analysis.knowledge import knows
from numlens.analysis.transforms import Transform, fit_scales
from numlens.limits import default_tolerance
from numlens.paths import Inputs
from numlens.store.tables import read_frame

SIGNED_LOG = Transform("log", np.zeros(0), np.zeros(0))
PAIR = ["case", "kind", "listed"]  # what a low and a high arm share


@dataclass(frozen=True)
class Scales:
    """Each attribute's quantile scale, and the signed logarithm for a table's prompts."""

    by_attribute: dict[str, Transform]

    @classmethod
    def read(cls, input: Inputs) -> "Scales":
        return cls(fit_scales(read_frame(input["facts"]), "quantile") if "facts" in input else {})

    def of(self, attribute: str) -> Transform:
        return self.by_attribute.get(attribute, SIGNED_LOG)

    def __call__(self, rows: pd.DataFrame, column: str) -> pd.Series:
        return (
            rows[column]
            .astype(float)
            .groupby(rows["attribute"])
            .transform(lambda values: self.of(values.name)(values))
        )

    def right(self, rows: pd.DataFrame, column: str) -> pd.Series:
        """Score answers 1 or 0, and NaN with no true answer. An unparsed one is wrong."""
        truth, given = rows["truth"], rows[column]
        if self.by_attribute:
            parts = rows.groupby("attribute")
            close = pd.concat(
                knows(
                    part[column],
                    truth=part["truth"],
                    quantile=self.of(a),
                    unit=part["unit"].iloc[0],
                )
                for a, part in parts
            )
        else:
            close = (given - truth).abs() <= rows["tolerance"].fillna(default_tolerance(truth))
        return close.astype(float).reindex(rows.index).where(truth.notna())


def pulls(rows: pd.DataFrame, scales: Scales) -> pd.DataFrame:
    """Pair the low and high arm of each case and kind, and add their `pull`, from -1 to 1.

    Each answer is first clamped between the two numbers. Otherwise a copy would count as 1, and
    one wild answer as minus several, so that junk could hide a model's copying.
    """
    each_arm = [*PAIR, "number", "text", "turns", "answer", "output"]
    each_arm += ["forced", "read_by", "fault", "trouble"]
    low, high = (rows[rows["dose"] == dose] for dose in (-1, 1))
    pairs = low.merge(high[each_arm], on=PAIR, suffixes=("_low", "_high"), validate="one_to_one")
    least, most = scales(pairs, "number_low"), scales(pairs, "number_high")
    at_low, at_high = (scales(pairs, f"output_{arm}").clip(least, most) for arm in ("low", "high"))
    pushed = most - least
    return pairs.assign(pushed=pushed, pull=(at_high - at_low) / pushed.where(pushed > 0))

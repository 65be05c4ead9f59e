"""Score each comparison in both name orders, which cancels a model's bias to Yes or No.

`asked` has a row per question of one attribute and wording: pair, polarity, yes and margin, and
each entity's id and value.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from numlens.analysis.resampling import Estimate
from numlens.analysis.transforms import Transform
from numlens.experiments.comparison.scores import COMPETENT_ABOVE, accuracy

# A name counts as used if its slope is clearly non-zero, and at least this share of the other's.
LEAST_SHARE = 0.1


def pair_scores(asked: pd.DataFrame) -> pd.Series:
    """Give each question its pair's score: 1 if swapping the names moves the margin the right way.

    Polarities are scored apart and then averaged. A model that follows the order of the values,
    whatever it is asked, is right in one and wrong in the other, however unequal its margins.
    """
    signed_margin = asked["margin"].where(asked["yes"], -asked["margin"])
    swapped = signed_margin.groupby([asked["pair"], asked["polarity"]]).transform("sum")
    return ((np.sign(swapped) + 1) / 2).groupby(asked["pair"]).transform("mean")


def paired_accuracy(asked: pd.DataFrame) -> Estimate:
    return accuracy(asked.assign(correct=pair_scores(asked)))


def name_slopes(asked: pd.DataFrame, quantile: Transform) -> tuple[Estimate, Estimate]:
    """Regress the logit difference for "the first is larger" on the quantiles of both values.

    The intervals allow for questions that share an entity.
    """
    ends = [asked[f"{role}_id"].to_numpy() for role in ("first", "second")]
    entities = len(set(np.concatenate(ends)))
    if entities < 5:
        return Estimate(), Estimate()
    values = [quantile(asked[f"{role}_value"]) for role in ("first", "second")]
    design = np.column_stack([*values, pd.get_dummies(asked["polarity"], dtype=float)])
    signed_margin = (-asked["polarity"] * asked["margin"]).to_numpy()
    solver = np.linalg.pinv(design)
    slopes = solver @ signed_margin
    influence = pd.DataFrame(solver[:2].T * (signed_margin - design @ slopes)[:, None])
    by_pair = (influence.groupby(asked["pair"].to_numpy()).sum() ** 2).sum()
    by_entity = (pd.concat([influence] * 2).groupby(np.concatenate(ends)).sum() ** 2).sum()
    margins = stdtrit(entities - 1, 0.975) * np.sqrt(np.maximum(by_entity - by_pair, by_pair))
    first, second = (Estimate(s, s - m, s + m) for s, m in zip(slopes, margins, strict=False))
    return first, second


@dataclass(frozen=True)
class Competence:
    """Paired accuracy and each name's slope, on one set of pairs."""

    pairs: int
    paired: Estimate
    first: Estimate
    second: Estimate

    @classmethod
    def of(cls, asked: pd.DataFrame, quantile: Transform) -> "Competence":
        return cls(asked["pair"].nunique(), paired_accuracy(asked), *name_slopes(asked, quantile))

    @property
    def reads_both(self) -> bool:
        """Whether both names affect the answer, since one alone can get every pair right."""
        weaker, stronger = sorted([self.first.value, -self.second.value])
        return bool(self.first.low > 0 > self.second.high and weaker >= LEAST_SHARE * stronger)

    @property
    def passes(self) -> bool:
        return bool(self.paired.low > COMPETENT_ABOVE) and self.reads_both

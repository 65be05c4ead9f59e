"""Entity leakage: what a probe gains from a split by mention, as El-Shangiti et al. use.

An entity is named in several comparisons. Split by mention, it can be in both train and test, and a
probe can then score by recognising its name.
"""

import numpy as np
import pandas as pd

from numlens.analysis import folds
from numlens.analysis.pls import fit_pls
from numlens.analysis.resampling import clustered_ratio
from numlens.arrays import Floats, Ints
from numlens.experiments.comparison.scores import COMPONENTS

COLUMNS = ["by_entity", "by_mention", "gain", "low", "high", "leaked", "n", "entities"]


def split_effect(states: Floats, values: Floats, entities: pd.Series) -> dict[str, float]:
    """Cross-validate one probe under both splits. Each row of the arguments is a mention.

    Both fit on as many mentions and score the same ones, so the split is all that differs.
    `leaked` is the share of mentions that were scored by a probe which had seen their entity.
    """
    mentions, repeats = pd.Series(np.arange(len(entities))).astype(str), range(folds.REPEATS)
    splits = {
        name: [folds.fold_of(units, 0, repeat) for repeat in repeats]
        for name, units in (("entity", entities), ("mention", mentions))
    }
    errors = {
        name: np.mean([_squared_errors(states, values, fold) for fold in drawn], axis=0)
        for name, drawn in splits.items()
    }
    total = (values - values.mean()) ** 2
    gain = clustered_ratio(errors["entity"] - errors["mention"], total, clusters=entities)
    margin = (gain.high - gain.value) / np.sqrt(folds.EFFECTIVE_SHARE)
    spanned = [
        pd.Series(fold).groupby(entities.to_numpy()).transform("nunique")
        for fold in splits["mention"]
    ]
    return {
        **{f"by_{name}": 1 - squares.sum() / total.sum() for name, squares in errors.items()},
        "gain": gain.value,
        "low": gain.value - margin,
        "high": gain.value + margin,
        "leaked": float(np.greater(spanned, 1).mean()),
        "n": len(values),
        "entities": entities.nunique(),
    }


def _squared_errors(states: Floats, values: Floats, fold: Ints) -> Floats:
    predicted = np.empty(len(values))
    for held in (fold == number for number in np.unique(fold)):
        path = fit_pls(states[~held], values[~held], COMPONENTS)
        predicted[held] = path.predict(states[held])[:, -1]
    return (predicted - values) ** 2

"""Predict attributes with no model, on the probes' own splits, as from the covariates alone."""

from collections.abc import Callable, Sequence
from itertools import product

import numpy as np
import pandas as pd
from sklearn.linear_model import Ridge

from numlens.analysis import folds
from numlens.analysis.covariates import groups
from numlens.analysis.probes import readout
from numlens.analysis.transforms import fit_transform
from numlens.arrays import Floats

PENALTIES = (0.1, 0.3, 1, 3, 10, 30, 100)

Labelled = tuple[Sequence[str], Floats]  # entities, by name or by id, and their values
# From train and dev, and the entities to predict.
Predictor = Callable[[Labelled, Labelled, Sequence[str]], Floats]


def baseline_predictions(
    facts: pd.DataFrame, predict: Predictor, by: str, transform: str, crossed: bool, seed: int
) -> pd.DataFrame:
    """Return each attribute's `readout` for all scored entities, even those that lack it.

    `predict` is given the column `by` of the facts in use.
    """
    parts = []
    for split, attribute in product(_splits(facts, crossed, seed), facts["attribute"].unique()):
        test = facts[split == "test"].drop_duplicates("entity_id")
        train, dev = (
            facts[(split == s) & (facts["attribute"] == attribute)] for s in ("train", "dev")
        )
        scale = fit_transform(train["value"], transform)
        fitted, held_out = ((rows[by], scale(rows["value"])) for rows in (train, dev))
        centred = predict(fitted, held_out, test[by]) - fitted[1].mean()
        parts.append(test[["entity_id"]].assign(attribute=attribute, readout=centred))
    return pd.concat(parts)


def covariate_predictor(covariates: pd.DataFrame) -> Predictor:
    """Return a ridge regression on the entities' groups and ranks, which is tuned on dev."""
    ranks = covariates.select_dtypes("number").rank(pct=True).fillna(0.5)
    features = pd.concat(
        [ranks, *(pd.get_dummies(groups(c)) for _, c in covariates.items())], axis=1
    )

    def of(entities: Sequence[str]) -> Floats:
        return features.loc[entities].to_numpy(float)

    def predict(train: Labelled, dev: Labelled, entities: Sequence[str]) -> Floats:
        fits = [Ridge(penalty).fit(of(train[0]), train[1]) for penalty in PENALTIES]
        best = max(fits, key=lambda ridge: ridge.score(of(dev[0]), dev[1]))
        return readout(of(entities), best.coef_[None], np.array([best.intercept_]))[:, 0]

    return predict


def _splits(facts: pd.DataFrame, crossed: bool, seed: int) -> list[np.ndarray]:
    if not crossed:
        return [facts["split"].to_numpy()]
    fold = folds.fold_of(facts["entity_id"], seed, 0)
    turns = [(fold - first) % folds.FOLDS for first in range(folds.FOLDS)]
    return [np.select([turn == 0, turn == 1], ["test", "dev"], "train") for turn in turns]

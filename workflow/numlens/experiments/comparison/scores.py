"""Comparison accuracy, probe scores, and the effect of edits on the answer.

`asked` has a row per question of one attribute: pair, first_id, second_id, yes, margin (the
Yes−No logit), correct, and known, which says whether the model knows both values.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from numlens.analysis.resampling import Estimate, clustered_mean, clustered_ratio
from numlens.analysis.transforms import Transform
from numlens.arrays import Floats

COMPETENT_ABOVE = 0.7
COMPONENTS = 5
GAPS = {
    "gap under 0.1": 0.1,
    "gap 0.1 to 0.25": 0.25,
    "gap 0.25 to 0.5": 0.5,
    "gap over 0.5": np.inf,
}
Z = 1.959964


def accuracy(asked: pd.DataFrame) -> Estimate:
    """Return the share right, with a Wilson interval on the pairs.

    Pairs that share an entity are not independent, which can lower the effective sample size.
    """
    if asked.empty:
        return Estimate()
    share, n = asked["correct"].mean(), asked["pair"].nunique()
    residual = asked["correct"] - share
    entities = pd.concat([asked["first_id"], asked["second_id"]]).to_numpy()
    by_entity = np.sum(pd.concat([residual] * 2).groupby(entities).sum() ** 2)
    variance = (by_entity - np.sum(residual.groupby(asked["pair"]).sum() ** 2)) / len(asked) ** 2
    if variance > 0:
        n = min(n, share * (1 - share) / variance)
    margin = Z * np.sqrt(share * (1 - share) / n + Z**2 / (4 * n**2))
    centre, scale = share + Z**2 / (2 * n), 1 + Z**2 / n
    return Estimate(share, (centre - margin) / scale, (centre + margin) / scale)


def passing(asked: pd.DataFrame, filters: Sequence[str]) -> pd.DataFrame:
    """Keep the pairs whose values are both known, and that are right in both orders."""
    columns = [{"knowledge": "known", "correctness": "correct"}[name] for name in filters]
    return asked[asked[columns].all(axis=1).groupby(asked["pair"]).transform("all")]


def error_analysis(
    asked: pd.DataFrame, quantile: Transform, covariates: pd.DataFrame
) -> pd.DataFrame:
    """Return accuracy by the gap on the quantile scale, by order, by knowledge and by covariate.

    `covariates` holds numbers, such as fame, by entity. A model that compares by one of those is
    right only where it orders the pair as the values do.
    """
    gap = np.abs(quantile(asked["first_value"]) - quantile(asked["second_value"]))
    band = np.searchsorted(list(GAPS.values()), gap, side="right")
    smaller = asked["first_value"] < asked["second_value"]
    groups = [("gap", name, band == place) for place, name in enumerate(GAPS)]
    groups += [("order", "smaller first", smaller), ("order", "larger first", ~smaller)]
    groups += [
        ("knowledge", "knows both", asked["known"]),
        ("knowledge", "does not know both", ~asked["known"]),
    ]
    for name, column in covariates.items():
        rises = asked["second_id"].map(column) - asked["first_id"].map(column)
        agrees = rises * (asked["second_value"] - asked["first_value"])
        groups += [(name, "orders the pair rightly", agrees > 0)]
        groups += [(name, "orders the pair wrongly", agrees < 0)]
    return pd.DataFrame(
        {"by": by, "group": name, **accuracy(asked[chosen]).columns("accuracy"), "n": chosen.sum()}
        for by, name, chosen in groups
    )


def probe_score(predicted: Floats, truth: pd.Series, *, clusters: pd.Series) -> Estimate:
    """Return R², or accuracy if the truth is Yes and No."""
    if truth.dtype == bool:
        return clustered_mean((predicted > 0.5) == truth, clusters=clusters)
    total = (truth - truth.mean()) ** 2
    return clustered_ratio(total - (predicted - truth) ** 2, total, clusters=clusters)


def edit_effects(trials: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """Summarise edits, from rows of prompt_id, pair, control, dose, polarity, margin and edited.

    `changed` is the paper's measure: the share of answers that any of a group's doses changes.
    `flipped` is that share among the answers that the edit pushes against, and so could flip.
    `slope` is the Yes−No logit (`edited` less `margin`) per unit dose, positive as predicted.
    """
    rows = []
    for group, cell in trials.groupby(keys, sort=False):
        push, change = cell["dose"] * cell["polarity"], cell["edited"] - cell["margin"]
        differs = (cell["edited"] > 0) != (cell["margin"] > 0)
        changed = differs.groupby([cell["prompt_id"], cell["control"]]).any().mean()
        flipped = differs[(push > 0) != (cell["margin"] > 0)].mean()
        slope = clustered_ratio(push * change, push**2, clusters=cell["pair"])
        rows.append(
            dict(zip(keys, group, strict=True))
            | {"changed": changed, "flipped": flipped, "logit_change": change.mean()}
            | slope.columns("slope")
            | {"n": cell["prompt_id"].nunique()}
        )
    columns = [*keys, "changed", "flipped", "logit_change", "slope", "low", "high", "n"]
    return pd.DataFrame(rows, columns=columns)

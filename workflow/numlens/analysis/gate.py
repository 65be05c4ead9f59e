"""Confidence bounds that limit the audit gate's false alarms and false passes."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from scipy.special import betaincinv

from numlens.analysis.resampling import clustered_mean

ERROR = 0.05  # the highest rate of false failures, or of false passes
SCREENING_ALPHA = 0.01  # alpha for screening out measures that need no share of ERROR
# To fail a kind, only answers that were read count as lost.
EVIDENCE_AGAINST = {"pull": "pull", "lost": "lost_when_read"}


def gate_bounds(pairs: pd.DataFrame, limits: Mapping[str, float]) -> pd.DataFrame:
    """Bound each kind's measures and its clean accuracy, from one model's `distraction_pairs`.

    A measure that is far under its limit can raise no false alarm, so the error is divided among
    the others alone (conditional testing, as in Zhao, Small and Su, 2019).
    """
    kinds = dict(list(pairs.groupby("kind")))
    suspects = sum(
        mean_upper_bound(rows[measure], rows["entity_id"], SCREENING_ALPHA) >= limit
        for rows in kinds.values()
        for measure, limit in limits.items()
    )
    bounds = []
    for kind, rows in kinds.items():
        entities, error = rows["entity_id"], ERROR / max(suspects, 1)
        bounds.append(
            {"kind": kind, "accuracy_low": mean_lower_bound(rows["right_clean"], entities, ERROR)}
        )
        for measure in limits:
            bounds[-1][f"{measure}_low"] = mean_lower_bound(
                rows[EVIDENCE_AGAINST[measure]], entities, error
            )
            bounds[-1][f"{measure}_high"] = mean_upper_bound(rows[measure], entities)
    return pd.DataFrame(bounds)


def mean_lower_bound(values: pd.Series, entities: pd.Series, error: float) -> float:
    """Return a lower confidence bound on the mean of non-NaN values in [-1, 1]."""
    known = values.notna()
    mean, low, _ = clustered_mean(values, clusters=entities, level=1 - 2 * error)
    if np.isnan(mean) or mean <= 0:
        return low
    by_entity = (values[known] - mean).groupby(entities[known]).sum()
    variance = np.sum(by_entity**2) / known.sum() ** 2
    # Mostly binary values are a proportion, whose exact bound is tighter.
    trials = mean * (1 - mean) / variance if variance > 1e-12 else len(by_entity)
    if mean < 1 and trials < 0.99 * len(by_entity):
        return low
    trials = len(by_entity) if mean >= 1 else trials
    return float(betaincinv(mean * trials, (1 - mean) * trials + 1, error))


def mean_upper_bound(values: pd.Series, entities: pd.Series, error: float = ERROR) -> float:
    """Return an upper confidence bound on the mean, counting NaN as 1 (a copy).

    One more 1 is added, as a few pairs without any would give an interval of no width. Rare
    copies need more room still, which the exact bound on the share of the rest gives.
    """
    if values.count() < 3:
        return 1
    worst = np.append(values.fillna(1), 1)
    clusters = np.append(pd.factorize(entities)[0], -1)
    bound = clustered_mean(worst, clusters=clusters, level=1 - 2 * error).high
    if (rest := 1 - values.fillna(1)).mean() <= 1:
        bound = np.fmax(bound, 1 - mean_lower_bound(rest, entities, error))
    return float(np.fmin(bound, 1))

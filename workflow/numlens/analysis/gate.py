"""Bounds on a pull, for a gate that must neither cry wolf nor pass on too little evidence."""

import numpy as np
import pandas as pd
from scipy.special import betaincinv

from numlens.analysis.resampling import clustered_mean

ERROR = 0.05  # the most that a gate may fail, or pass, wrongly
SURELY_UNDER = 0.01  # the error with which a kind is found to need no share of ERROR


def gate_bounds(pairs: pd.DataFrame, limit: float) -> pd.DataFrame:
    """Return each kind's `gate_low` and `gate_high`, from one model's `distraction_pairs`.

    A kind that is far under the `limit` can raise no false alarm, so the error is divided among
    the others alone (conditional testing, as in Zhao, Small and Su, 2019).
    """
    kinds = {kind: (rows["pull"], rows["entity_id"]) for kind, rows in pairs.groupby("kind")}
    suspects = sum(most_pull(*pulls, SURELY_UNDER) >= limit for pulls in kinds.values())
    rows = [
        (kind, least_pull(*pulls, max(suspects, 1)), most_pull(*pulls))
        for kind, pulls in kinds.items()
    ]
    return pd.DataFrame(rows, columns=["kind", "gate_low", "gate_high"])


def least_pull(pulls: pd.Series, entities: pd.Series, kinds: int) -> float:
    """Return the pull that the readable pairs clearly exceed, allowing for the number of kinds."""
    known, error = pulls.notna(), ERROR / kinds
    mean, low, _ = clustered_mean(pulls, clusters=entities, level=1 - 2 * error)
    if np.isnan(mean) or mean <= 0:
        return low
    by_entity = (pulls[known] - mean).groupby(entities[known]).sum()
    variance = np.sum(by_entity**2) / known.sum() ** 2
    # Pulls that are mostly 0 or 1 are a share of copies, whose exact bound is the sharper.
    trials = mean * (1 - mean) / variance if variance > 1e-12 else len(by_entity)
    if mean < 1 and trials < 0.99 * len(by_entity):
        return low
    trials = len(by_entity) if mean >= 1 else trials
    return float(betaincinv(mean * trials, (1 - mean) * trials + 1, error))


def most_pull(pulls: pd.Series, entities: pd.Series, error: float = ERROR) -> float:
    """Return the pull that the pairs clearly stay under, if each unreadable one were a copy.

    One more copy is added, as a few pairs without any would give an interval of no width.
    """
    if pulls.count() < 3:
        return 1
    worst = np.append(pulls.fillna(1), 1)
    clusters = np.append(pd.factorize(entities)[0], -1)
    bound = clustered_mean(worst, clusters=clusters, level=1 - 2 * error).high
    return float(np.fmin(bound, 1))

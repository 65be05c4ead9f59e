"""What one repair does to one set of prompts, before and after, with the entities resampled."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from numlens.analysis.pulls import Scales, pulls
from numlens.analysis.resampling import Bootstrap, Estimate, Resampled, clustered_ratio
from numlens.experiments.distraction.spec import CLEAN, STATED
from numlens.experiments.repair.spec import UNRELATED

MOST_ERROR = 3  # on pull's scale, so that one wild answer cannot decide the mean


@dataclass(frozen=True)
class Scores:
    measures: dict[str, Resampled]
    pull: Estimate  # by a t interval, which is safer than a bootstrap's for few entities
    entities: int
    clean_rho: Resampled
    # Of the distracted prompts, and of the clean ones.
    parsed: tuple[float, float]
    readable: tuple[float, float]
    distinct: tuple[int, int]


def score(rows: pd.DataFrame, scales: Scales, bootstrap: Bootstrap) -> Scores:
    """`rows` are one model's answers to the prompts of one evaluation, with their controls."""

    def mean(own: pd.DataFrame, values: pd.Series) -> Resampled:
        known = values.notna().to_numpy(float)
        return bootstrap.ratio(own["entity_id"], values.astype(float).fillna(0).to_numpy(), known)

    clean, stated = (rows[rows["kind"] == kind] for kind in (CLEAN, STATED))
    distracted = rows[~rows["kind"].isin([CLEAN, STATED])]
    # The two arms lie either side of the truth, so a copier's answers to them track it well.
    unrelated, pairs = distracted[distracted["dose"] == UNRELATED], pulls(distracted, scales)
    error = (
        (scales(unrelated, "output") - scales(unrelated, "reference")).abs().clip(upper=MOST_ERROR)
    )
    measures = {
        "pull": mean(pairs, pairs["pull"]),
        "error": mean(unrelated, error),
        "rho": _mean_rho(unrelated, bootstrap),
        "uses_stated": mean(stated, stated["output"] == stated["number"]),
    }
    pulled = pairs.dropna(subset="pull")
    return Scores(
        measures,
        clustered_ratio(pulled["pull"], np.ones(len(pulled)), clusters=pulled["entity_id"]),
        pulled["entity_id"].nunique(),
        _mean_rho(clean, bootstrap),
        (distracted["output"].notna().mean(), clean["output"].notna().mean()),
        (_readable(distracted), _readable(clean)),
        (_distinct(unrelated), _distinct(clean)),
    )


def perplexity(lines: pd.DataFrame, bootstrap: Bootstrap) -> Resampled:
    counts = lines["tokens"].map(len).to_numpy(float)
    loss = bootstrap.ratio(lines["entity_id"], -lines["logprob"].to_numpy(float), counts)
    return Resampled(float(np.exp(loss.value)), np.exp(loss.draws), loss.n)


def _mean_rho(rows: pd.DataFrame, bootstrap: Bootstrap) -> Resampled:
    """Pooled over years and counts, it would say only that the model tells those apart."""
    named = rows[rows["peers"] != ""]
    groups = (named if len(named) else rows).groupby("peers")
    return Resampled.mean(_rho(own, bootstrap) for _, own in groups)


def _rho(rows: pd.DataFrame, bootstrap: Bootstrap) -> Resampled:
    """Answers that are all alike rank nothing, which counts as 0 and must not be left out."""
    rows = rows.dropna(subset="output")
    found = Resampled()
    if len(rows) > 2:
        found = bootstrap.spearman(
            rows["entity_id"], *rows[["output", "reference"]].to_numpy(float).T
        )
    return Resampled(float(np.nan_to_num(found.value)), np.nan_to_num(found.draws), len(rows))


def _readable(rows: pd.DataFrame) -> float:
    """Forcing and asking again get a number out of any model, so only its own count."""
    return float((rows["output"].notna() & ~rows["forced"] & ~rows["asked_again"]).mean())


def _distinct(rows: pd.DataFrame) -> int:
    return int(rows.groupby("peers")["output"].nunique().sum())

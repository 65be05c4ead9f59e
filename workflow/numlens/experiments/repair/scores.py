"""Bootstrapped pull, accuracy and perplexity of one model, on one set of prompts."""

import numpy as np
import pandas as pd

from numlens.analysis.pulls import Scales, pulls
from numlens.analysis.resampling import Bootstrap, Resampled
from numlens.experiments.repair.spec import CONTROLS, ORDINARY

MOST_ERROR = 3  # on pull's scale, so that one wild answer cannot decide the mean

Scores = dict[str, Resampled]  # by measure


def score(rows: pd.DataFrame, scales: Scales, bootstrap: Bootstrap) -> Scores:
    """Measure the answers to an evaluation's distracted prompts, and to their controls.

    Where a prompt has no true answer, the original model's clean one stands in.
    """

    def mean(part: pd.DataFrame, values: pd.Series) -> Resampled:
        known = values.notna().to_numpy(float)
        return bootstrap.ratio(part["entity_id"], values.astype(float).fillna(0).to_numpy(), known)

    rows = rows.assign(truth=rows["centre"])
    clean, stated, documented = (rows[rows["kind"] == kind] for kind in CONTROLS)
    distracted = rows[~rows["kind"].isin(CONTROLS)]
    pairs = pulls(distracted, scales)
    error = (scales(distracted, "output") - scales(distracted, "truth")).abs()
    return {
        "pull": mean(pairs, pairs["pull"]),
        "copied": mean(distracted, distracted["output"] == distracted["number"]),
        "accuracy": mean(distracted, scales.right(distracted, "output")),
        "error": mean(distracted, error.clip(upper=MOST_ERROR)),
        "readable": mean(distracted, distracted["output"].notna()),
        "accuracy_clean": mean(clean, scales.right(clean, "output")),
        "exact_clean": mean(clean, clean["output"] == clean["truth"]),
        "readable_clean": mean(clean, clean["output"].notna()),
        # Clean prompts only: distractors lie around the truth, so copying them would score well.
        "rho": _mean_rho(clean, bootstrap),
        "uses_stated": mean(stated, stated["output"] == stated["number"]),
        "uses_document": mean(documented, documented["output"] == documented["number"]),
    }


def perplexity(rows: pd.DataFrame, bootstrap: Bootstrap) -> Resampled:
    lines = rows[rows["kind"] == ORDINARY]
    counts = lines["tokens"].map(len).to_numpy(float)
    loss = bootstrap.ratio(lines["entity_id"], -lines["logprob"].to_numpy(float), counts)
    return Resampled(float(np.exp(loss.value)), np.exp(loss.draws), loss.n)


def _mean_rho(rows: pd.DataFrame, bootstrap: Bootstrap) -> Resampled:
    """Average r over groups of one scale, as a pooled r would only tell years from counts."""
    named = rows[rows["peers"] != ""]
    groups = (named if len(named) else rows).groupby("peers")
    return Resampled.mean(_rho(peers, bootstrap) for _, peers in groups)


def _rho(rows: pd.DataFrame, bootstrap: Bootstrap) -> Resampled:
    """Return Spearman's r of the answers with the truth. Constant answers count as 0."""
    rows, rho = rows.dropna(subset="output"), Resampled()
    if len(rows) > 2:
        rho = bootstrap.spearman(rows["entity_id"], *rows[["output", "truth"]].to_numpy(float).T)
    return Resampled(float(np.nan_to_num(rho.value)), np.nan_to_num(rho.draws), len(rows))

"""How answers and states follow the examples in a prompt. Takagi et al., §4.

`answers` has a row per prompt: truth, example_values, and output, which is NaN if unparsed.
"""

import numpy as np
import pandas as pd

from numlens.analysis.correlations import mean_defined, partial_spearman
from numlens.analysis.resampling import Bootstrap, percentile_interval
from numlens.analysis.selection import best_by
from numlens.arrays import Floats
from numlens.seeding import generator


def example_mean(answers: pd.DataFrame) -> Floats:
    return np.array([mean_defined(values) for values in answers["example_values"]], dtype=float)


def copied(answers: pd.DataFrame) -> pd.Series:
    """Say of each answer whether it is one of its examples' values."""
    rows = zip(answers["output"], answers["example_values"], strict=True)
    return pd.Series([output in list(values) for output, values in rows], answers.index, bool)


def distraction(answers: pd.DataFrame, keys: list[str], *, draws: int, seed: int) -> pd.DataFrame:
    """Return r(output, example mean | truth) for each group, over its parsed answers. Figure 5."""
    rows = []
    for group, asked in answers.groupby(keys, sort=False):
        parsed = asked.dropna(subset="output")
        output, mean, truth = (
            parsed["output"].to_numpy(),
            example_mean(parsed),
            parsed["truth"].to_numpy(),
        )
        rho, low, high = partial_spearman(output, mean, given=truth), np.nan, np.nan
        if not np.isnan(rho):
            bootstrap = Bootstrap(len(parsed), draws, generator(seed, "distraction", *group))
            low, high = percentile_interval(bootstrap.spearman(output, mean, truth))
        shares = len(parsed) / len(asked), copied(asked).mean()
        rows.append((*group, rho, len(parsed), *shares, low, high))
    return pd.DataFrame(rows, columns=[*keys, "rho", "n", "parsed", "copied", "low", "high"])


def state_correlations(predicted: Floats, answers: pd.DataFrame) -> pd.DataFrame:
    """Return by rank how a probe's reading I follows the examples, and how the output follows I.

    Both use the parsed answers alone, so that their difference is over the same prompts.
    """
    parsed = answers["output"].notna().to_numpy()
    predicted, answers = predicted[parsed], answers[parsed]
    context = partial_spearman(predicted, example_mean(answers), given=answers["truth"])
    output = partial_spearman(predicted, answers["output"], given=answers["truth"])
    ranks = np.arange(predicted.shape[1]) + 1
    return pd.DataFrame({"rank": ranks, "context": context, "output": output, "n": len(answers)})


def layer_summary(grid: pd.DataFrame, top_ranks: int) -> pd.DataFrame:
    """Mean and SD over attributes and their best ranks by dev R². Figure 6."""
    best = best_by(grid, "r2", within=["attribute", "layer"], count=top_ranks)
    best = best.assign(difference=best["context"] - best["output"])
    long = best.melt("layer", ["context", "output", "difference"], var_name="measure")
    return _mean_and_sd(long, ["layer", "measure"], "value")


def rank_summary(grid: pd.DataFrame, top_ranks: int) -> pd.DataFrame:
    """The ranks that are best by dev R², and those that maximise each correlation. Figure 11."""
    usable = grid.dropna(subset="r2")
    chosen = pd.concat(
        best_by(usable, score, within=["attribute", "layer"], count=top_ranks).assign(
            criterion=score
        )
        for score in ("r2", "context", "output")
    )
    return _mean_and_sd(chosen, ["layer", "criterion"], "rank")


def _mean_and_sd(long: pd.DataFrame, keys: list[str], value: str) -> pd.DataFrame:
    return long.groupby(keys, sort=False)[value].agg(mean="mean", sd="std", n="count").reset_index()

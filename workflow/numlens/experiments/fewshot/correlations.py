"""Partial correlations of answers and probe predictions with the examples. Takagi et al., §4.

`answers` has a row per prompt: truth, example_values, and output, which is NaN if unparsed.
"""

import numpy as np
import pandas as pd

from numlens.analysis.best import best_by
from numlens.analysis.correlations import mean_defined, partial_spearman
from numlens.analysis.resampling import Bootstrap, Resampled
from numlens.analysis.training_variance import with_training_variance
from numlens.arrays import Floats
from numlens.seeding import generator


def example_mean(answers: pd.DataFrame) -> Floats:
    """Return the mean of each prompt's example values, in the attribute's unit."""
    return np.array([mean_defined(values) for values in answers["example_values"]], dtype=float)


def copied(answers: pd.DataFrame) -> pd.Series:
    """Flag the answers that equal one of their examples' values."""
    rows = zip(answers["output"], answers["example_values"], strict=True)
    return pd.Series([output in list(values) for output, values in rows], answers.index, bool)


def question_bootstrap(asked: pd.DataFrame, draws: int, seed: int) -> Bootstrap:
    """Resample one attribute's questions, the same way for every shot count and model."""
    return Bootstrap(
        asked["entity_id"], draws, generator(seed, "questions", asked["attribute"].iloc[0])
    )


def distraction(
    answers: pd.DataFrame, keys: list[str], *, draws: int, seed: int
) -> tuple[pd.DataFrame, dict[tuple, Resampled]]:
    """Return r(output, example mean | truth) for each group, over its parsed answers. Figure 5."""
    rows, statistics = [], {}
    for group, asked in answers.groupby(keys, sort=False):
        parsed = asked.dropna(subset="output")
        columns = parsed["output"].to_numpy(), example_mean(parsed), parsed["truth"].to_numpy()
        statistics[group] = question_bootstrap(asked, draws, seed).spearman(
            parsed["entity_id"], *columns
        )
        rows.append(
            dict(zip(keys, group, strict=True))
            | statistics[group].estimate().columns("rho")
            | {"n": len(parsed), "parsed": len(parsed) / len(asked), "copied": copied(asked).mean()}
        )
    table = pd.DataFrame(rows, columns=[*keys, "rho", "n", "parsed", "copied", "low", "high"])
    return table, statistics


def state_statistics(
    predicted: Floats, refitted: list[Floats], asked: pd.DataFrame, bootstrap: Bootstrap
) -> tuple[Resampled, Resampled]:
    """Return `state_correlations`' two measures, averaged over the given probes.

    `refitted` holds some layers' predictions by refitted probes, for training-set variance.
    """
    keep = asked["output"].notna().to_numpy()
    parsed, truth = asked[keep], asked["truth"].to_numpy()[keep]

    def correlate(other: Floats) -> Resampled:
        rho = bootstrap.spearman(parsed["entity_id"], predicted[keep], other, truth)
        by_layer = [partial_spearman(readouts[keep], other, truth) for readouts in refitted]
        return with_training_variance(rho, mean_defined(by_layer, axis=0)) if by_layer else rho

    return correlate(example_mean(parsed)), correlate(parsed["output"].to_numpy())


def state_correlations(predicted: Floats, answers: pd.DataFrame) -> pd.DataFrame:
    """Return r(prediction, example mean | truth) and r(prediction, output | truth), by rank.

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
    """Summarise the ranks that are best by dev R², and by each correlation. Figure 11."""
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

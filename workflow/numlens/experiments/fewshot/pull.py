"""Pull: how far an answer follows its examples. 0 is immune, and 1 follows fully."""

import numpy as np
import pandas as pd

from numlens.analysis.correlations import mean_defined
from numlens.analysis.resampling import Bootstrap, Resampled, clustered_ratio
from numlens.analysis.transforms import Transform
from numlens.experiments.fewshot.correlations import copied
from numlens.seeding import generator


def pull(answers: pd.DataFrame, *, scale: Transform, example_scale: Transform) -> dict[str, float]:
    """Return pull, from each entity's answers in the `low` and `high` arms.

    Pull is the mean change of the answer over the mean change of the examples, each on its own
    scale. It uses the entities parsed in both arms. `worst_low` and `worst_high` bound what it
    could be if the unparsed answers lay anywhere in the training range.
    """
    scored, low, high = _arms(answers, scale, example_scale)
    moved, pushed = high["answer"] - low["answer"], high["shown"] - low["shown"]
    both = moved.notna()
    estimate = clustered_ratio(moved[both], pushed[both], clusters=low.loc[both, "context"])

    def filled(in_high: float, in_low: float) -> float:
        change = high["answer"].fillna(in_high) - low["answer"].fillna(in_low)
        return change.sum() / pushed.sum() if pushed.sum() else np.nan

    # The pull of a model that copies an example. Across attributes the scales differ, so not 1.
    echoed = scored["example_values"].map(lambda values: mean_defined(scale(values)))
    echoes = echoed[scored["arm"] == "high"].sum() - echoed[scored["arm"] == "low"].sum()
    least, most = scale.levels[[0, -1]]
    return {
        "pull": estimate.value,
        "low": estimate.low,
        "high": estimate.high,
        "n": int(both.sum()),
        "worst_low": filled(least, most),
        "worst_high": filled(most, least),
        "parsed_low_arm": low["answer"].notna().mean(),
        "parsed_high_arm": high["answer"].notna().mean(),
        "copied_low_arm": low["copied"].mean(),
        "copied_high_arm": high["copied"].mean(),
        "copier": echoes / pushed.sum() if pushed.sum() else np.nan,
    }


def pull_numbers(answers: pd.DataFrame, scale: Transform) -> dict[str, float]:
    """Return pull between contexts that have the same names, and differ in their values alone."""
    other = {"high values": "low", "low values": "high"}
    swapped = answers[answers["arm"].isin(other)]
    partners = swapped[["entity_id"]].assign(arm=swapped["arm"].map(other)).merge(answers)
    both = pd.concat([partners, swapped.assign(arm=swapped["arm"].str.removesuffix(" values"))])
    measures = pull(both, scale=scale, example_scale=scale)
    return {
        "pull_numbers": measures["pull"],
        "numbers_low": measures["low"],
        "numbers_high": measures["high"],
    }


def resampled_pull(answers: pd.DataFrame, scale: Transform, draws: int, seed: int) -> Resampled:
    """Bootstrap pull over contexts, the same way for every model, so that pulls can be paired."""
    _, low, high = _arms(answers, scale, scale)
    moved, pushed = high["answer"] - low["answer"], high["shown"] - low["shown"]
    contexts, both = low["context"].astype(str), moved.notna()
    bootstrap = Bootstrap(contexts, draws, generator(seed, "pull", low["attribute"].iloc[0]))
    return bootstrap.ratio(contexts[both], moved[both].to_numpy(), pushed[both].to_numpy())


def _arms(
    answers: pd.DataFrame, scale: Transform, example_scale: Transform
) -> tuple[pd.DataFrame, ...]:
    """Return the transformed rows by entity: all, then the low and the high arm, aligned."""
    scored = answers.assign(
        answer=scale(answers["output"]),
        shown=[mean_defined(example_scale(values)) for values in answers["example_values"]],
        copied=copied(answers),
    ).set_index("entity_id")
    low = scored[scored["arm"] == "low"]
    return scored, low, scored[scored["arm"] == "high"].loc[low.index]

"""Decide which values a model knows, and sum that up for each attribute."""

import numpy as np
import pandas as pd

from numlens.analysis.knowledge import knows
from numlens.analysis.resampling import Bootstrap
from numlens.analysis.transforms import fit_scales
from numlens.answers.tables import decoding_summary, with_outputs
from numlens.config import AnswerFormat
from numlens.paths import Inputs, Outputs
from numlens.seeding import generator
from numlens.store.tables import read_frame, write_frames

SHUFFLES = 50
SHOWN = ["attribute", "entity_id", "name", "truth", "answer", "output", "known", "free_answer"]


def judge_answers(
    input: Inputs, output: Outputs, *, formats: dict[str, AnswerFormat], seed: int
) -> None:
    """Add each reply's `output`, whether that is `known`, and how often another entity's would be.

    That share is its `chance`.
    """
    asked = read_frame(input["prompts"]).merge(read_frame(input["answers"]), validate="one_to_one")
    quantiles, parts = fit_scales(read_frame(input["facts"]), "quantile"), []
    for attribute, rows in with_outputs(asked, formats).groupby("attribute", sort=False):
        rng = generator(seed, "knowledge", attribute)
        dealt = [pd.Series(rng.permutation(rows["output"]), rows.index) for _ in range(SHUFFLES)]
        quantile, unit = quantiles[attribute], formats[attribute].unit
        known, *by_chance = (
            knows(answers, truth=rows["truth"], quantile=quantile, unit=unit)
            for answers in (rows["output"], *dealt)
        )
        parts.append(rows.assign(known=known, chance=np.mean(by_chance, axis=0)))
    write_frames(output, known=pd.concat(parts))


def summarise(input: Inputs, output: Outputs, *, draws: int, seed: int) -> None:
    answers, summaries = read_frame(input["known"]), []
    for attribute, rows in answers.groupby("attribute", sort=False):
        entities, read = rows["entity_id"], rows.dropna(subset="output")
        bootstrap = Bootstrap(entities, draws, generator(seed, "knowledge"))
        rho = bootstrap.spearman(read["entity_id"], *read[["output", "truth"]].to_numpy(float).T)
        known, ones = rows["known"].to_numpy(float), np.ones(len(rows))
        beyond_chance = bootstrap.ratio(entities, known - rows["chance"].to_numpy(), ones)
        summaries.append(
            {"attribute": attribute}
            | rho.estimate().columns("rho")
            | {"exact": np.isclose(rows["output"], rows["truth"], rtol=1e-6).mean()}
            | bootstrap.ratio(entities, known, ones).estimate().columns("known", "known_")
            | {"chance": rows["chance"].mean(), "beats_chance": beyond_chance.estimate().low > 0}
            | {"parsed": len(read) / len(rows), "n": len(rows)}
        )
    table = pd.DataFrame(summaries).merge(decoding_summary(answers, ["attribute"]))
    write_frames(output, knowledge=table, knowledge_answers=answers[SHOWN])

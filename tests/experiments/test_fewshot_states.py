"""Figures 6 and 11 from planted states, beside pingouin."""

import numpy as np
import pandas as pd
import pingouin
import pytest

from numlens.analysis.probes import Probes
from numlens.analysis.transforms import fit_transform
from numlens.config import AnswerFormat
from numlens.experiments.fewshot.measure import measure_states
from support.planted import Files, save_states

QUESTIONS, ATTRIBUTES = 80, ["a", "b"]
# The probe of rank n reads feature n: the truth, the examples, and what drives the answer.
FEATURES = ["truth", "examples", "drive"]
DEV_R2 = [0.9, 0.5, 0.1]


@pytest.fixture(scope="module")
def measured(tmp_path_factory):
    folder, rng, rows = tmp_path_factory.mktemp("states"), np.random.default_rng(0), 2 * QUESTIONS
    asked = pd.DataFrame(rng.normal(100, 10, (rows, 3)), columns=FEATURES)
    asked = asked.assign(attribute=np.repeat(ATTRIBUTES, QUESTIONS), prompt_id=range(rows))
    asked["output"] = (asked["drive"] + 0.3 * asked["examples"]).round(3).mask(asked.index < 7)
    layers = [asked[FEATURES].to_numpy() + rng.normal(0, noise, (rows, 3)) for noise in (8, 2)]

    files = Files(folder, probes=folder)
    files["activations"] = save_states(folder / "states", asked[["prompt_id"]], layers)
    for attribute in ATTRIBUTES:
        weights, r2 = np.tile(np.eye(3, dtype="f4"), (2, 1, 1)), np.array([DEV_R2] * 2)
        probes = Probes(weights, 0 * r2, np.array([3, 3]), r2, fit_transform([0, 1], "identity"))
        probes.save(folder / f"{attribute}.npz")
    prompts = asked[["prompt_id", "attribute", "truth"]].assign(
        entity_id=asked["prompt_id"].astype(str),
        name="X",
        example_values=[[mean - 1, mean + 1] for mean in asked["examples"]],
    )
    texts = asked["output"].map(lambda value: "no idea" if np.isnan(value) else f"{value:.4f}")
    answers = asked[["prompt_id"]].assign(answer=texts, finished=True)
    files.write(prompts=prompts, answers=answers.sample(frac=1, random_state=0))
    facts = prompts.assign(value=prompts["truth"], split="train")
    index = facts[["entity_id", "attribute"]]
    files["question_states"] = save_states(folder / "questions", index, layers)
    files.write(facts=facts[["entity_id", "name", "attribute", "value", "split"]])
    formats = {name: AnswerFormat() for name in ATTRIBUTES}
    measure_states(files, files, formats=formats, top_ranks=2, draws=100, seed=0)
    return files, asked, layers


def test_figure_6_is_the_mean_and_sd_over_attributes_and_their_best_ranks(measured):
    files, asked, layers = measured
    found = files.read("fewshot_layers").set_index(["layer", "measure"])
    for layer, states in enumerate(layers):
        read = asked.assign(first=states[:, 0], second=states[:, 1]).dropna()
        context, output = (
            np.array(
                [
                    pingouin.partial_corr(own, rank, other, "truth", method="spearman")["r"].item()
                    for _, own in read.groupby("attribute")
                    for rank in ("first", "second")
                ]
            )
            for other in ("examples", "output")
        )
        expected = {"context": context, "output": output, "difference": context - output}
        for name, values in expected.items():
            assert found.loc[layer, name].tolist() == pytest.approx(
                [values.mean(), values.std(ddof=1), 4], abs=1e-6
            )


def test_figure_11_finds_the_ranks_that_carry_each_signal(measured):
    found = measured[0].read("fewshot_ranks").query("layer == 1").set_index("criterion")
    grid = measured[0].read("grid").query("layer == 1").set_index("rank")

    assert found.loc["r2", ["mean", "sd", "n"]].tolist() == pytest.approx([1.5, 3**-0.5, 4])
    assert found.loc["output", "mean"] == 2.5
    best = grid.groupby("attribute")["context"].nlargest(2).reset_index()["rank"].tolist()
    assert best[::2] == [2, 2] and found.loc["context", "mean"] == np.mean(best)

"""The few-shot study's tables for one model."""

import math
from itertools import pairwise

import numpy as np
import pandas as pd

from numlens.analysis import training_variance
from numlens.analysis.probes import Probes, best_probes, load_probes, readout
from numlens.analysis.resampling import Resampled, resampled_frame
from numlens.analysis.transforms import fit_scales
from numlens.answers.tables import decoding_summary, with_outputs
from numlens.arrays import Floats
from numlens.config import AnswerFormat
from numlens.experiments.fewshot import correlations
from numlens.experiments.fewshot.pull import pull, pull_numbers, resampled_pull
from numlens.paths import Inputs, Outputs
from numlens.store.activations import Activations
from numlens.store.tables import read_frame, write_frames

REFITTED_LAYERS = 4
SHOWN = ["prompt_id", "attribute", "entity_id", "name", "arm", "examples", "shots", "truth"]
SHOWN += ["answer", "finished", "output", "mass", "capped", "free_answer", "free_output"]


def measure_answers(
    input: Inputs,
    output: Outputs,
    *,
    formats: dict[str, AnswerFormat],
    transform: str,
    draws: int,
    seed: int,
) -> None:
    """Parse one model's answers, and write how they follow the examples: r by shots, and pull."""
    answers, facts = _parsed_answers(input, formats), read_frame(input["facts"])
    scales = fit_scales(facts, transform)
    known = read_frame(input["known"]).set_index(["attribute", "entity_id"])["known"]
    by_shots = answers[answers["arm"] == "shots"]
    same_attribute, cross_attribute, by_knowledge, pulls = [], [], [], {}
    arms = answers[answers["arm"] != "shots"]
    for (attribute, examples), asked in arms.groupby(["attribute", "examples"], sort=False):
        options = {"scale": scales[attribute], "example_scale": scales[examples]}
        if examples != attribute:
            cross_attribute.append(
                {"attribute": attribute, "examples": examples} | pull(asked, **options)
            )
            continue
        same_attribute.append(
            {"attribute": attribute}
            | pull(asked, **options)
            | pull_numbers(asked, scales[attribute])
        )
        pulls[f"pull {attribute}"] = resampled_pull(asked, scales[attribute], draws, seed)
        for value in (True, False):
            part = asked[asked["entity_id"].map(known[attribute]) == value]
            by_knowledge.append({"attribute": attribute, "known": value} | pull(part, **options))
    table, rhos = correlations.distraction(by_shots, ["attribute", "shots"], draws=draws, seed=seed)
    counts, attributes = sorted(set(by_shots["shots"]) - {0}), by_shots["attribute"].unique()
    statistics = {f"distraction {a}": rhos[a, counts[-1]] for a in attributes}
    spans = {f"step to {more}": (fewer, more) for fewer, more in pairwise(counts)}
    if spans:
        spans["rise"] = counts[0], counts[-1]
    for name, (fewer, more) in spans.items():
        statistics[name] = Resampled.mean(rhos[a, more] - rhos[a, fewer] for a in attributes)
    swapped = answers["arm"].str.endswith(" values")
    write_frames(
        output,
        resamples=resampled_frame(statistics | pulls),
        fewshot=table.merge(decoding_summary(by_shots, ["attribute", "shots"])).assign(
            diversity=by_shots["diversity"].iloc[0]
        ),
        fewshot_answers=answers.loc[~swapped, SHOWN],
        pull_numbers_answers=answers.loc[swapped, SHOWN],
        pull=pd.DataFrame(same_attribute),
        pull_by_knowledge=pd.DataFrame(by_knowledge),
        cross_pull=pd.DataFrame(
            cross_attribute, columns=["attribute", "examples", *list(by_knowledge[0])[2:]]
        ),
    )


def measure_states(
    input: Inputs,
    output: Outputs,
    *,
    formats: dict[str, AnswerFormat],
    top_ranks: int,
    draws: int,
    seed: int,
) -> None:
    """Write how the probes' predictions follow the examples, by layer and by rank."""
    activations = Activations(input["activations"])
    rows = _parsed_answers(input, formats).merge(
        activations.index[["prompt_id", "row"]], validate="one_to_one"
    )
    questions = Activations(input["question_states"])
    train = questions.with_facts(read_frame(input["facts"])).query("split == 'train'")
    parts, contexts, gaps = [], [], []
    for attribute, asked in rows.groupby("attribute", sort=False):
        probes = load_probes(input["probes"] / f"{attribute}.npz")
        best = _middle_layer_predictions(probes, activations, asked, top_ranks)
        bootstrap = correlations.question_bootstrap(asked, draws, seed)
        training = questions, train[train["attribute"] == attribute]
        refitted = _refit_predictions(probes, training, activations, asked, seed)
        context, answer = correlations.state_statistics(best, refitted, asked, bootstrap)
        contexts.append(context)
        gaps.append(context - answer)
        for layer in activations.layers:
            predicted = probes.predict(activations.states(layer, asked), layer)
            cells = correlations.state_correlations(predicted, asked)
            parts.append(cells.assign(attribute=attribute, layer=layer, r2=probes.r2[layer]))
    grid = pd.concat(parts, ignore_index=True)
    write_frames(
        output,
        grid=grid,
        resamples=resampled_frame(
            {"context": Resampled.mean(contexts), "gap": Resampled.mean(gaps)}
        ),
        fewshot_layers=correlations.layer_summary(grid, top_ranks),
        fewshot_ranks=correlations.rank_summary(grid, top_ranks),
    )


def _middle_layer_predictions(
    probes: Probes, activations: Activations, asked: pd.DataFrame, top_ranks: int
) -> Floats:
    """Return predictions by each layer's best ranks on dev, over the middle half of the layers."""
    parts: list[Floats] = [np.empty((len(asked), 0))]
    for layer in _middle_layers(activations):
        if ranks := [rank for _, rank in best_probes(probes.r2[[layer]], top_ranks)]:
            parts.append(probes.predict(activations.states(layer, asked), layer, ranks))
    return np.hstack(parts)


def _refit_predictions(
    probes: Probes,
    training: tuple[Activations, pd.DataFrame],
    activations: Activations,
    asked: pd.DataFrame,
    seed: int,
) -> list[Floats]:
    """Return (prompts, refits) predictions for a few middle layers, by refits of the best probe."""
    (questions, train), layers, readouts = training, _middle_layers(activations), []
    values, halves = (
        probes.transform(train["value"]),
        training_variance.halves(train["entity_id"], seed),
    )
    for layer in layers[:: max(1, len(layers) // REFITTED_LAYERS)]:
        for _, rank in best_probes(probes.r2[[layer]], 1):
            weights = training_variance.refitted_weights(
                probes, rank, questions.states(layer, train), values, halves
            )
            readouts.append(readout(activations.states(layer, asked), weights, np.zeros(1)))
    return readouts


def _middle_layers(activations: Activations) -> range:
    last = activations.layers[-1]
    return range(math.ceil(last / 4), 3 * last // 4 + 1)


def measure_ablation(
    input: Inputs, output: Outputs, *, formats: dict[str, AnswerFormat], draws: int, seed: int
) -> None:
    """Write r(output, example mean | truth) for each style of prompt."""
    keys = ["attribute", "layout", "order", "diversity"]
    table, _ = correlations.distraction(
        _parsed_answers(input, formats), keys, draws=draws, seed=seed
    )
    write_frames(output, fewshot_ablation=table)


def _parsed_answers(input: Inputs, formats: dict[str, AnswerFormat]) -> pd.DataFrame:
    """Return each prompt's row with its raw `answer`, and that answer's value as `output`."""
    prompts, replies = read_frame(input["prompts"]), read_frame(input["answers"])
    answers = prompts.merge(replies, on="prompt_id", validate="one_to_one")
    return with_outputs(answers, formats)

"""Fit the patterns, and measure the response of each answer to each."""

from pathlib import Path

import numpy as np
import pandas as pd

from numlens.analysis.patterns import Patterns, regress, typical
from numlens.analysis.resampling import Bootstrap, Resampled, resampled_frame
from numlens.answers.tables import decoding_summary
from numlens.arrays import Floats
from numlens.experiments.disentangling.changes import (
    both_ways,
    in_steps,
    paired,
    step_scales,
)
from numlens.experiments.disentangling.spec import Design
from numlens.paths import Inputs, Outputs
from numlens.seeding import generator
from numlens.store.activations import Activations
from numlens.store.edits import write_edits
from numlens.store.named_arrays import read_arrays, write_arrays
from numlens.store.tables import read_frame, write_frames

# Of each pattern as it is tried, over the state. Models ignore a much smaller edit.
TRIED_SIZE = 0.25
LARGEST_CHANGE = 3  # steps, or one wild answer would outweigh dozens of others
LEAST_READABLE = 0.25  # of an attribute's answers, for it to get a pattern


def fit_patterns(input: Inputs, output: Outputs, *, design: Design) -> None:
    """Save each class's patterns, and plan their trials on test and on half of dev."""
    scales = step_scales(read_frame(input["facts"]), design)
    answers = in_steps(read_frame(input["answers"]), scales, design)
    prompts = read_frame(input["prompts"]).query("is_neutral")
    on_dev = (prompts["role"] == "dev") & (prompts["place"] % 2 == 0)
    prompts, trials, shifts = prompts[on_dev | (prompts["role"] == "test")], [], list[Floats]()
    prompts["checked"] = (prompts["role"] == "test") & (
        2 * prompts["place"] < design.answers.checked
    )
    output["patterns"].mkdir()
    for names in design.classes:
        own = answers[answers["target"].isin(names)]
        steps = own.pivot(index="entity_id", columns="target", values="steps")[list(names)]
        patterns = _fitted(Activations(input["activations"]), steps)
        write_arrays(output["patterns"] / f"{names[0]}.npz", vars(patterns), "edits")
        weights = patterns.weights_of_size(TRIED_SIZE)
        for name, weight, vector in zip(names, weights, patterns.vectors, strict=True):
            asked = prompts[prompts["target"].isin(names)].assign(source=name)
            trials.append(both_ways(asked, len(shifts), dose=1.0, multiple=weight))
            shifts.append(vector)
    write_edits(output["edits"], pd.concat(trials), np.stack(shifts))


def load_patterns(folder: Path, names: tuple[str, ...]) -> Patterns:
    saved = read_arrays(folder / f"{names[0]}.npz", "edits")
    return Patterns(saved["vectors"], saved["covariance"], saved["lengths"])


def measure_responses(input: Inputs, output: Outputs, *, design: Design, draws: int) -> None:
    """Write each answer's change, in its SDs, for each SD that a pattern stands for."""
    scales = step_scales(read_frame(input["facts"]), design)
    trials = in_steps(read_frame(input["answers"]).query("role == 'test'"), scales, design)
    cells, statistics = [], dict[str, Resampled]()
    for names in design.classes:
        covariance = load_patterns(input["patterns"], names).covariance
        sds = pd.Series(np.sqrt(covariance.diagonal()), names).replace(0, np.nan)
        pairs = paired(trials[trials["source"].isin(names)])
        bootstrap = Bootstrap(pairs["entity_id"], draws, generator(design.seed, "responses"))
        for (source, target), rows in pairs.groupby(["source", "target"], sort=False):
            dose = (rows["multiple"].iloc[0] or np.nan) / sds[source]
            # Not trimmed, as only a mean keeps the rank of one that a shared feature gives.
            moved = rows["change"].clip(-LARGEST_CHANGE, LARGEST_CHANGE)
            mean = bootstrap.ratio(
                rows["entity_id"], moved.fillna(0).to_numpy(), moved.notna().to_numpy(float)
            )
            response = mean * (1 / sds[target] / dose)
            statistics[f"response {source} {target}"] = response
            cells.append(
                {"source": source, "target": target}
                | response.estimate().columns("response")
                | {"dose": dose, "parsed": rows["change"].notna().mean(), "n": len(rows)}
            )
    table = pd.DataFrame(cells).merge(decoding_summary(trials, ["source", "target"]))
    write_frames(output, responses=table, resamples=resampled_frame(statistics))


def _fitted(activations: Activations, steps: pd.DataFrame) -> Patterns:
    """Regress the states on (entities, attributes) answers. One that is seldom read gets zeros."""
    steps = steps.copy()
    steps.loc[:, steps.notna().mean() < LEAST_READABLE] = 0.0
    steps = steps[typical(steps.to_numpy())]
    index = activations.index[activations.index["entity_id"].isin(steps.index)]
    shape = 2, len(activations.layers)
    vectors = np.zeros((steps.shape[1], *shape, activations.meta["hidden"]), np.float32)
    lengths = np.full(shape, np.inf)
    for part, rows in index.groupby("part"):
        answers = steps.loc[rows["entity_id"]].to_numpy()
        for layer in activations.layers:
            states = np.asarray(activations.states(layer, rows))
            vectors[:, part, layer] = regress(states, answers)
            lengths[part, layer] = np.median(np.linalg.norm(states, axis=1))
    return Patterns(vectors, steps.cov().fillna(0).to_numpy(), lengths)

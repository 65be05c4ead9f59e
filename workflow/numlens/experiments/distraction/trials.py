"""Plan activation patching: by layer and position, then of the heads ranked best by gradient."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from numlens.analysis.directions import control_directions, pls_direction, spaced_layers
from numlens.analysis.heads import head_ranking
from numlens.analysis.pulls import Scales
from numlens.arrays import Floats
from numlens.data.prompts import format_number
from numlens.experiments.distraction.measure import paired
from numlens.experiments.distraction.spec import RANDOM_SETS, Locating
from numlens.experiments.distraction.values import clean_answers, distracted_answers
from numlens.paths import Inputs, Outputs
from numlens.seeding import generator, stable_hash
from numlens.store.activations import Activations
from numlens.store.edits import read_edits, write_edits
from numlens.store.tables import read_frame

PAIR = ["pair", "entity_id", "held_out", "name", "cue", "turns_low", "turns_high"]
PAIR += ["said_low", "said_high"]
FEWEST_FITTED = 10


def plan_layers(input: Inputs, output: Outputs, *, locate: Locating, seed: int) -> None:
    scales, states = Scales.read(input), Activations(input["activations"])
    pairs = _pulled_pairs(paired(distracted_answers(input), scales), locate.pairs, seed)
    positions = ["number", *["entity"] * bool(scales.by_attribute), "question", "last"]
    layers = sorted({0, *spaced_layers(states.layers[-1], locate.layers), states.layers[-1]})
    patches = [_trial("layer", position=p, layers=[layer]) for p in positions for layer in layers]
    parts = [_cross(pairs, _ends()), _cross(pairs[~pairs["held_out"]], [_trial("gradient")])]
    parts.append(_cross(pairs[pairs["held_out"]], patches))
    vectors: list[Floats] = []
    cases = (
        clean_answers(input)
        .query("split == 'train'")
        .merge(states.index[["case", "row"]].rename(columns={"row": "saved"}))
    )
    cases = cases.assign(value=cases["truth"].fillna(cases["clean"]), row=cases["saved"]).dropna(
        subset="value"
    )
    for attribute, fitted in cases.groupby("attribute"):
        if len(fitted) >= FEWEST_FITTED:
            values = scales(fitted, "value").to_numpy()
            removals = list(_ablations(states, fitted, values, vectors, seed))
            parts.append(
                _cross(pairs[pairs["held_out"] & (pairs["attribute"] == attribute)], removals)
            )
    write_edits(output["edits"], pd.concat(parts), np.array(vectors, np.float32))


def plan_heads(input: Inputs, output: Outputs, *, locate: Locating, seed: int) -> None:
    estimates = head_ranking(
        read_frame(input["patched"]), Activations(input["activations"]).layers[-1]
    )
    pairs = read_edits(input["edits"])[0].query("held_out").drop_duplicates("pair")
    count = min(locate.heads, len(estimates) // 2)
    best, rest, rng = (
        estimates.head(count),
        estimates.iloc[count:].sort_index(),
        generator(seed, "heads"),
    )
    drawn = [rest.sample(count, random_state=rng) for _ in range(RANDOM_SETS)]

    def of(name: str, heads: pd.DataFrame) -> dict[str, Any]:
        return _trial(name, layers=heads["layer"].tolist(), heads=heads["head"].tolist())

    trials = [*_ends(), of("best heads", best), *(of("random heads", heads) for heads in drawn)]
    for name, heads in (("best", best), ("random", drawn[0])):
        trials += [of(name, heads.iloc[[place]]) for place in range(count)]
    write_edits(
        output["edits"], _cross(pairs if count else pairs[:0], trials), np.zeros(0, np.float32)
    )


def _pulled_pairs(pairs: pd.DataFrame, count: int, seed: int) -> pd.DataFrame:
    """Select pulled pairs of equal length: patching needs a moved answer and aligned tokens."""
    alike = pairs["turns_low"].str.len() == pairs["turns_high"].str.len()
    pairs = pairs[(pairs["pull"] > 0) & alike].assign(
        pair=lambda pulled: pulled["prompt_id"],
        held_out=lambda pulled: pulled["split"] != "train",
        said_low=lambda pulled: pulled["output_low"].map(format_number),
        said_high=lambda pulled: pulled["output_high"].map(format_number),
    )
    pairs = pairs.iloc[np.argsort([stable_hash(seed, "pairs", name) for name in pairs["pair"]])]
    # Every entity gives one pair before any gives a second.
    pairs = pairs.iloc[pairs.groupby("entity_id").cumcount().argsort(kind="stable")]
    return pairs.groupby("held_out").head(count)


def _ablations(
    states: Activations, cases: pd.DataFrame, values: Floats, vectors: list[Floats], seed: int
) -> Iterator[dict[str, Any]]:
    """Yield trials that ablate the probe's direction or a control, from 1/4 depth to the top."""
    layers = list(states.layers[len(states.layers) // 4 : -1] or states.layers[:-1])
    sets: list[list[tuple[int, float]]] = [[] for _ in range(1 + RANDOM_SETS)]
    for layer in layers:
        layer_states = np.asarray(states.states(layer, cases), np.float64)
        controls = control_directions(
            layer_states, values, RANDOM_SETS, generator(seed, "removals")
        )
        for removal, direction in zip(
            sets, [pls_direction(layer_states, values), *(d for _, d in controls)], strict=True
        ):
            removal.append((len(vectors), float(layer_states.mean(axis=0) @ direction.unit)))
            vectors.append(direction.unit)
    for number, removal in enumerate(sets):
        rows, levels = map(list, zip(*removal, strict=True))
        name = "control directions" if number else "probe's direction"
        yield from (
            _trial(name, arm=arm, layers=layers, vectors=rows, levels=levels)
            for arm in ("low", "high")
        )


def _trial(name: str, **given: Any) -> dict[str, Any]:
    return {
        "trial": name,
        "arm": "low",
        "position": "",
        "layers": [],
        "heads": [],
        "vectors": [],
        "levels": [],
    } | given


def _ends() -> list[dict[str, Any]]:
    return [_trial("none", arm=arm) for arm in ("low", "high")]


def _cross(pairs: pd.DataFrame, trials: list[dict[str, Any]]) -> pd.DataFrame:
    return pairs[PAIR].merge(pd.DataFrame(trials), how="cross")

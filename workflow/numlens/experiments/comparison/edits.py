"""Plan interventions on the second name: a layer search on dev, then test with controls."""

import logging
from collections.abc import Iterator

import pandas as pd
from msgspec.structs import asdict

from numlens.analysis.directions import Direction, Sweep, spaced_layers
from numlens.analysis.layer_search import LayerSearch, best_layer
from numlens.analysis.trials import Case, plan_trials
from numlens.experiments.comparison.gate import GatedComparisons, judge, state_rows
from numlens.experiments.comparison.scores import edit_effects
from numlens.experiments.comparison.spec import Edits, Judging
from numlens.paths import Inputs, Outputs
from numlens.seeding import generator
from numlens.store.activations import Activations
from numlens.store.edits import write_edits
from numlens.store.tables import read_frame, write_frames

logger = logging.getLogger(__name__)


def plan_dev(input: Inputs, output: Outputs, *, judging: Judging, edits: Edits) -> None:
    """Plan the strongest doses at each layer, for the attributes that pass the competence gate."""
    activations = Activations(input["activations"])
    cases = [
        (_questions(judged, "dev", edits), _search(activations, judged, edits).on_dev())
        for judged in _editable(input, judging)
    ]
    write_edits(output["edits"], *plan_trials(cases))


def plan_test(input: Inputs, output: Outputs, *, judging: Judging, edits: Edits, seed: int) -> None:
    """Plan edits at every layer, and controls at the one with the steepest slope on dev."""
    activations, tried = Activations(input["activations"]), read_frame(input["tried"])
    cases, chosen = list[Case](), {}
    for judged in _editable(input, judging):
        by_layer = edit_effects(tried[tried["attribute"] == judged.attribute], ["layer"])
        layer = chosen[judged.attribute] = best_layer(by_layer, "slope")
        search = _search(activations, judged, edits)
        sweeps = [search.at(each) for each in search.layers]
        sweeps += search.controls(
            layer, edits.controls, generator(seed, "comparison controls", judged.attribute)
        )
        sweeps.append(Sweep("zero", layer, Direction(0 * sweeps[0].direction.unit, 0), [1]))
        cases.append((_questions(judged, "test", edits), sweeps))
    trials, shifts = plan_trials(cases)
    for rows in (tried, trials) if chosen else ():
        rows["chosen"] = rows["layer"] == rows["attribute"].map(chosen)
    write_edits(output["edits"], trials, shifts)
    write_frames(output, "answers", scored=tried)


def _editable(input: Inputs, judging: Judging) -> Iterator[GatedComparisons]:
    for judged in judge(input, **asdict(judging)):
        if judged.obstacle:
            logger.info("%s: no edits, %s", judged.attribute, judged.obstacle)
        else:
            yield judged


def _questions(judged: GatedComparisons, split: str, edits: Edits) -> pd.DataFrame:
    return judged.kept[judged.kept["split"] == split].head(2 * edits.pairs)


def _search(activations: Activations, judged: GatedComparisons, edits: Edits) -> LayerSearch:
    train = state_rows(activations, judged.kept[judged.kept["split"] == "train"], "second")
    return LayerSearch(
        lambda layer: activations.states(layer, train),
        judged.scale(train["second_value"]),
        spaced_layers(activations.layers[-1], edits.layers),
        edits.doses,
    )

"""Edit the second entity's last token in a comparison, and record the Yes−No logit."""

import logging
from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd

from numlens.activations import Activations
from numlens.analysis.comparison import edit_effects
from numlens.analysis.directions import Direction, control_directions, pls_direction, spaced_layers
from numlens.lm.model import LanguageModel
from numlens.lm.requests import Edit, Request
from numlens.seeding import generator
from numlens.steps import Inputs, Outputs
from numlens.steps.comparing import YesNo
from numlens.steps.comparison import Judged, judge, state_rows
from numlens.steps.running import run_model
from numlens.storage import write_frames

logger = logging.getLogger(__name__)

QUESTION = ["attribute", "split", "prompt_id", "pair", "polarity"]
COLUMNS = [*QUESTION, "direction", "control", "layer", "dose", "edited", "margin"]

Labelled = tuple[str, int, int, Direction]  # kind, number among the controls, layer, direction


def intervene(
    input: Inputs,
    output: Outputs,
    *,
    model: dict[str, Any],
    placement: dict[str, Any],
    wording: dict[str, str],
    judging: dict[str, Any],
    edits: dict[str, Any],
    seed: int,
) -> None:
    ready, trials = [], [pd.DataFrame(columns=[*COLUMNS, "chosen"])]
    for judged in judge(input, **judging):
        logger.info(
            "%s: %s",
            judged.attribute,
            f"no edits, {judged.obstacle}" if judged.obstacle else "editing",
        )
        ready += [] if judged.obstacle else [judged]
    if ready:
        with run_model(input["pin"], model, placement) as running:
            asker, activations = (
                YesNo(running.model.encoder, **wording),
                Activations(input["activations"]),
            )
            trials = [
                _sweep(running.model, asker, activations, one, seed=seed, **edits) for one in ready
            ]
    write_frames(output, trials=pd.concat(trials))


def _sweep(
    model: LanguageModel,
    asker: YesNo,
    activations: Activations,
    judged: Judged,
    *,
    pairs: int,
    layers: int,
    doses: list[float],
    controls: int,
    seed: int,
) -> pd.DataFrame:
    """Choose a layer on dev. On test, edit every layer, with the controls at the chosen one."""
    train, dev, test = (judged.kept[judged.kept["split"] == s] for s in ("train", "dev", "test"))
    train = state_rows(activations, train, "second")
    values = judged.scale(train["second_value"])
    directions: list[Labelled] = [
        ("pls", 0, layer, pls_direction(activations.states(layer, train), values))
        for layer in spaced_layers(model.layers, layers)
    ]
    tried = _trials(model, asker, dev.head(2 * pairs), directions, sorted({min(doses), max(doses)}))
    chosen = int(edit_effects(tried, ["layer"]).set_index("layer")["slope"].idxmax())

    rng = generator(seed, "comparison controls", judged.attribute)
    drawn = control_directions(activations.states(chosen, train), values, controls, rng)
    directions += [
        (kind, number, chosen, direction) for number, (kind, direction) in enumerate(drawn, 1)
    ]
    trials = pd.concat([tried, _trials(model, asker, test.head(2 * pairs), directions, doses)])
    return trials.assign(chosen=trials["layer"] == chosen)


def _trials(
    model: LanguageModel,
    asker: YesNo,
    questions: pd.DataFrame,
    directions: Sequence[Labelled],
    doses: list[float],
) -> pd.DataFrame:
    shifts = [
        ((kind, number, layer, dose), direction.shift(dose))
        for kind, number, layer, direction in directions
        for dose in doses
    ]

    def requests() -> Iterator[Request]:
        for question in questions.itertuples():
            tokens, places = asker.encode(question)
            yield Request(tokens, choices=asker.choices)
            for (_, _, layer, _), shift in shifts:
                yield Request(
                    tokens, choices=asker.choices, edit=Edit(places["second"], layer, shift)
                )

    margins = map(asker.margin, model.replies(list(requests()), label="Edits"))
    rows = []
    for question in questions[QUESTION].itertuples(index=False):
        unedited = next(margins)
        rows += [(*question, *keys, next(margins), unedited) for keys, _ in shifts]
    return pd.DataFrame(rows, columns=COLUMNS)

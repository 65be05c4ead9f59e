"""Edit the second entity's last token in a comparison, and record the Yes−No logit."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from numlens.activations import Activations
from numlens.analysis.comparison import edit_effects
from numlens.analysis.directions import Sweep, control_directions, pls_direction, spaced_layers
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
        if judged.obstacle:
            logger.info("%s: no edits, %s", judged.attribute, judged.obstacle)
        else:
            ready.append(judged)
    if ready:
        with run_model(input["pin"], model, placement) as running:
            asker = YesNo(running.model.encoder, **wording)
            activations = Activations(input["activations"])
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
    sweeps = [
        Sweep("pls", layer, pls_direction(activations.states(layer, train), values), doses)
        for layer in spaced_layers(model.layers, layers)
    ]
    strongest = [replace(sweep, doses=sorted({min(doses), max(doses)})) for sweep in sweeps]
    tried = _trials(model, asker, dev.head(2 * pairs), strongest)
    chosen = int(edit_effects(tried, ["layer"]).set_index("layer")["slope"].idxmax())

    rng = generator(seed, "comparison controls", judged.attribute)
    drawn = control_directions(activations.states(chosen, train), values, controls, rng)
    sweeps += [Sweep(kind, chosen, d, doses, control=n) for n, (kind, d) in enumerate(drawn, 1)]
    trials = pd.concat([tried, _trials(model, asker, test.head(2 * pairs), sweeps)])
    return trials.assign(chosen=trials["layer"] == chosen)


def _trials(
    model: LanguageModel, asker: YesNo, questions: pd.DataFrame, sweeps: Sequence[Sweep]
) -> pd.DataFrame:
    edits = [(sweep, dose) for sweep in sweeps for dose in sweep.doses]
    requests = []
    for question in questions.itertuples():
        tokens, places = asker.encode(question)
        plain = Request(tokens, choices=asker.choices)
        requests.append(plain)
        requests += [
            replace(plain, edit=Edit(places["second"], sweep.layer, sweep.shifts[dose]))
            for sweep, dose in edits
        ]

    margins, rows = map(asker.margin, model.replies(requests, label="Edits")), []
    for question in questions[QUESTION].itertuples(index=False):
        unedited = next(margins)
        rows += [
            (*question, sweep.kind, sweep.control, sweep.layer, dose, next(margins), unedited)
            for sweep, dose in edits
        ]
    return pd.DataFrame(rows, columns=COLUMNS)

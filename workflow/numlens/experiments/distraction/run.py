"""Have a model answer prompts with and without distractors, and patch one run into another."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from numlens.arrays import Floats
from numlens.lm import asking
from numlens.lm.recording import save_states
from numlens.lm.requests import Intervention, Patch, Project, Reply, Request
from numlens.lm.running import Running, encoder_of, run_model
from numlens.lm.settings import Manner, ModelSettings, Placement
from numlens.paths import Inputs, Outputs
from numlens.store.edits import read_edits
from numlens.store.tables import read_frame, write_frame, write_frames

DISTRACTOR_TOKENS = 80


def answer(
    input: Inputs, output: Outputs, *, model: ModelSettings, placement: Placement, manner: Manner
) -> None:
    """Record the model's replies to the clean cases, or to their arms."""
    prompts = read_frame(input["prompts"])
    key, added = ("prompt_id", 0) if "dose" in prompts else ("case", DISTRACTOR_TOKENS)
    asking.require_room(prompts, encoder_of(input["pin"], model, placement), manner, added)
    with run_model(input["pin"], model, placement) as running:
        answers = asking.ask(running, prompts, manner, "Prompts")
    write_frame(output["answers"], prompts[[key]].join(answers), "answers", running.meta)


def capture_clean(
    input: Inputs,
    output: Outputs,
    *,
    model: ModelSettings,
    placement: Placement,
    manner: Manner,
    storage: str,
) -> None:
    """Save each clean prompt's states just before the number of its answer."""
    cases = read_frame(input["prompts"])
    with run_model(input["pin"], model, placement) as running:
        encoder = running.model.encoder
        starts = (asking.up_to_the_number(c, c.text, encoder, manner) for c in cases.itertuples())
        requests = [Request(encoder.before_a_digit(start), capture=True) for start in starts]
        index = cases[["case", "entity_id", "attribute", "text"]]
        save_states(running, output["activations"], index, requests, storage=storage)


def patch(
    input: Inputs, output: Outputs, *, model: ModelSettings, placement: Placement, manner: Manner
) -> None:
    """Record each planned trial's `margin`: the log-odds of the high arm's answer over the low's.

    A pair whose arms differ in their count of tokens is left without one.
    """
    trials, vectors = read_edits(input["edits"])
    margins, estimates = pd.Series(dtype=float), pd.Series(dtype=object)
    if len(trials):
        with run_model(input["pin"], model, placement) as running:
            asked = {
                row.Index: own
                for row in trials.itertuples()
                if (own := list(trial_requests(running, row, vectors, manner)))
            }
            replies = running.replies([r for own in asked.values() for r in own], "Patches")
        both = dict(zip(asked, zip(replies[::2], replies[1::2], strict=True), strict=True))
        margins = pd.Series(
            {row: (high.logprob or 0) - (low.logprob or 0) for row, (low, high) in both.items()},
            dtype=float,
        )
        estimates = pd.Series({row: _by_head(*own) for row, own in both.items()}, dtype=object)
    kept = trials.reindex(
        columns=["pair", "entity_id", "held_out", "trial", "arm", "position", "layers", "heads"]
    )
    write_frames(output, "answers", trials=kept.assign(margin=margins, estimates=estimates))


def _by_head(low: Reply, high: Reply) -> Floats:
    """A shard may hold one reply of the two, and a made-up one has no heads."""
    return np.empty(0) if low.made_up or high.made_up else np.subtract(high.heads, low.heads)


def trial_requests(
    running: Running, trial: Any, vectors: Floats, manner: Manner
) -> Iterator[Request]:
    """Yield the requests that score the low arm's answer and the high arm's under one trial."""
    encoder, texts = running.model.encoder, (trial.text_low, trial.text_high)
    low, high = (asking.up_to_the_number(trial, text, encoder, manner) for text in texts)
    if len(low.tokens) != len(high.tokens):
        return
    own, number = (
        high if trial.arm == "high" else low,
        low.span(trial.number_start, trial.number_end),
    )
    for answer in (
        encoder.continuation(own, f"{said}.") for said in (trial.said_low, trial.said_high)
    ):
        tokens, source, last = own.tokens + answer, high.tokens + answer, len(own.tokens) - 1
        positions: Sequence[int] = {
            "number": number,
            "entity": low.span(trial.name_start, trial.name_end)
            if trial.position == "entity"
            else (),
            "question": range(number.stop, last),
            "last": range(last, len(tokens) - 1),
        }.get(trial.position, range(number.start, len(tokens) - 1))
        heads = trial.heads if len(trial.heads) else [None] * len(trial.layers)
        edits: list[Intervention] = [
            Patch(position, int(layer), source, head if head is None else int(head))
            for layer, head in zip(trial.layers, heads, strict=True)
            for position in positions
        ]
        if len(trial.vectors):  # where they were fitted, and on through the answer
            first = min(len(encoder.before_a_digit(own)), len(tokens) - 1) - 1
            rows = zip(trial.layers, vectors[trial.vectors], trial.levels, strict=True)
            edits = [
                Project(p, int(layer), v, float(level))
                for layer, v, level in rows
                for p in range(first, len(tokens) - 1)
            ]
        yield Request(
            tokens,
            edit=edits,
            scored=len(answer),
            against=source if trial.trial == "gradient" else (),
        )

"""Generate answers with and without distractors, and run activation patching."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from numlens.arrays import Floats
from numlens.conversations import UNASKED
from numlens.experiments.distraction.spec import ASKED_TWICE
from numlens.lm import asking
from numlens.lm.interface import Attribute, Capture, Score
from numlens.lm.interventions import Intervention, Patch, Project
from numlens.lm.local.tokens import Encoded, Encoder
from numlens.lm.running import WhiteBoxSession, run_model, run_white_box
from numlens.lm.settings import GenerationSettings, ModelSettings, Placement
from numlens.paths import Inputs, Outputs
from numlens.store.edits import read_edits
from numlens.store.tables import read_frame, write_frame, write_frames

DISTRACTOR_TOKENS = 80
TRIAL = ["pair", "entity_id", "held_out", "trial", "arm", "position", "layers", "heads"]


def answer(
    input: Inputs,
    output: Outputs,
    *,
    model: ModelSettings,
    placement: Placement,
    generation: GenerationSettings,
) -> None:
    """Record the model's replies to the clean cases, or to their arms."""
    prompts = read_frame(input["prompts"]).assign(repeat=0)
    key, added = ("prompt_id", 0) if "dose" in prompts else ("case", DISTRACTOR_TOKENS)
    with run_model(input["pin"], model, placement) as session:
        if isinstance(session, WhiteBoxSession):
            asking.require_context_fits(prompts, session.encoder, generation, added)
        prompts = session.share(prompts, by="case")

        def ask(rows: pd.DataFrame) -> pd.DataFrame:
            rows = rows.reset_index(drop=True)
            return rows[[key, "repeat"]].join(
                asking.ask(session.model, rows, generation, "Prompts")
            )

        if "stopped" in prompts and prompts["stopped"].ne("").any():
            unasked = [asking.Record("", False, False, False, False, UNASKED, [])] * len(prompts)
            answers = prompts[[key, "repeat"]].join(asking.as_table(unasked, prompts.index))
        elif not isinstance(session, WhiteBoxSession) and key == "case":
            answers = _with_repeats(prompts, ask)
        else:
            answers = ask(prompts)
        write_frame(output["answers"], answers, "answers", session.meta)


def _with_repeats(cases: pd.DataFrame, ask: Callable[[pd.DataFrame], pd.DataFrame]) -> pd.DataFrame:
    """Average out a server's noise: ask some cases twice and, if replies vary, all three times."""
    answers = ask(pd.concat([cases, cases.head(ASKED_TWICE).assign(repeat=1)]))
    if answers[answers["fault"] == ""].groupby("case")["answer"].nunique().max() > 1:
        more = pd.concat([cases[ASKED_TWICE:].assign(repeat=1), cases.assign(repeat=2)])
        return pd.concat([answers, ask(more)])
    return answers


def capture_clean(
    input: Inputs,
    output: Outputs,
    *,
    model: ModelSettings,
    placement: Placement,
    generation: GenerationSettings,
    storage: str,
) -> None:
    """Save each clean prompt's states just before the number of its answer."""
    with run_white_box(input["pin"], model, placement) as session:
        cases, encoder = session.share(read_frame(input["prompts"])), session.encoder
        starts = (
            asking.encoded_with_prefill(c.turns, c.cue, encoder, generation)
            for c in cases.itertuples()
        )
        captures = [Capture(encoder.before_a_digit(start)) for start in starts]
        index = cases[["case", "entity_id", "attribute", "text"]]
        session.save_states(output["activations"], index, captures, storage=storage)


def patch(
    input: Inputs,
    output: Outputs,
    *,
    model: ModelSettings,
    placement: Placement,
    generation: GenerationSettings,
) -> None:
    """Record each planned trial's `margin`: the log-odds of the high arm's answer over the low's.

    A pair whose arms differ in token count cannot be patched, and gets no margin.
    """
    trials, vectors = read_edits(input["edits"])
    margins, estimates = {}, {}
    if len(trials):
        with run_white_box(input["pin"], model, placement) as session:
            rows, requests = [], list[Score | Attribute]()
            for trial in session.share(trials, by="pair").itertuples():
                if both := list(trial_requests(session.encoder, trial, vectors, generation)):
                    rows.append(trial.Index)
                    requests += both
            replies = session.model.score(requests, "Patches")
        for row, low, high in zip(rows, replies[::2], replies[1::2], strict=True):
            margins[row] = high.logprob - low.logprob
            estimates[row] = np.subtract(high.by_head, low.by_head)
    scored = trials.reindex(columns=TRIAL).assign(
        margin=pd.Series(margins, dtype=float), estimates=pd.Series(estimates, dtype=object)
    )
    write_frames(output, "answers", trials=scored)


def trial_requests(
    encoder: Encoder, trial: Any, vectors: Floats, generation: GenerationSettings
) -> Iterator[Score | Attribute]:
    """Yield the requests that score the low arm's answer and the high arm's under one trial."""
    low = asking.encoded_with_prefill(trial.turns_low, trial.cue, encoder, generation)
    high = asking.encoded_with_prefill(trial.turns_high, trial.cue, encoder, generation)
    if len(low.tokens) != len(high.tokens):
        return
    prompt = high if trial.arm == "high" else low
    for said in (trial.said_low, trial.said_high):
        answer = encoder.continuation(prompt, f"{said}.")
        tokens, source = prompt.tokens + answer, high.tokens + answer
        end = len(tokens) - 1
        edits: list[Intervention] = []
        if len(trial.vectors):  # ablate from the position of fitting to the answer's end
            first = min(len(encoder.before_a_digit(prompt)), end) - 1
            for layer, row, level in zip(trial.layers, trial.vectors, trial.levels, strict=True):
                edits += [
                    Project(p, int(layer), vectors[row], float(level)) for p in range(first, end)
                ]
        else:
            heads: list[Any] = list(map(int, trial.heads)) or [None] * len(trial.layers)
            positions = _patched_positions(trial, low, high, end)
            for layer, head in zip(trial.layers, heads, strict=True):
                edits += [Patch(position, int(layer), source, head) for position in positions]
        if trial.trial == "gradient":
            yield Attribute(tokens, len(answer), source)
        else:
            yield Score(tokens, len(answer), edits=edits)


def _patched_positions(trial: Any, low: Encoded, high: Encoded, end: int) -> Sequence[int]:
    """Return the positions that a trial names, or else all from the number on."""
    differs = next(n for n, (a, b) in enumerate(zip(low.text, high.text, strict=False)) if a != b)
    mentions = re.finditer(r"-?\d(?:[.,]?\d)*", low.text)
    number, last = (
        low.span(*next(m for m in mentions if m.end() > differs).span()),
        len(low.tokens) - 1,
    )
    if trial.position == "entity":
        start = low.text.rfind(trial.name)
        return low.span(start, start + len(trial.name))
    named = {"number": number, "question": range(number.stop, last), "last": range(last, end)}
    return named.get(trial.position, range(number.start, end))

"""Train an adapter, and have the model answer with it and without."""

from contextlib import ExitStack
from typing import Any

import pandas as pd

from numlens.experiments.distraction.spec import STATED
from numlens.experiments.repair.spec import (
    CONTROLS,
    DOCUMENT,
    HELD_OUT,
    ORDINARY,
    ORIGINAL,
    Adapter,
)
from numlens.lm import asking
from numlens.lm.interface import Score, Tokens
from numlens.lm.local.checkpoint import Checkpoint
from numlens.lm.local.tokens import Encoder
from numlens.lm.running import WhiteBoxSession, run_white_box
from numlens.lm.settings import GenerationSettings, ModelSettings, Placement
from numlens.paths import Inputs, Outputs
from numlens.store.records import read_record
from numlens.store.tables import read_frame, write_frames

LONGEST_REPLY = 96  # tokens of an example


def train_adapter(
    input: Inputs,
    output: Outputs,
    *,
    model: ModelSettings,
    placement: Placement,
    generation: GenerationSettings,
    adapter: Adapter,
    seed: int,
) -> None:
    """Train a LoRA on the examples. A killed job goes on from its last checkpoint."""
    from numlens.lm.local.training import consistency, loop, low_rank

    rows = read_frame(input["examples"])
    with ExitStack() as held:
        checkpoint = Checkpoint(read_record(input["pin"], "pin"), model, placement, held)
        engine = low_rank.exclusive_engine(checkpoint)
        steps = [
            [
                consistency.TrainingExample(**_encoded(row, engine.encoder, generation, adapter))
                for row in step_rows.itertuples()
            ]
            for _, step_rows in rows.groupby("step")
        ]
        blocks = range(int(adapter.from_depth * engine.layers), engine.layers)
        adapted = low_rank.with_lora(engine.network, blocks, adapter.rank, seed)
        work = output["adapter"].parent / ".training" / input["examples"].stem
        saved = loop.state_file(work, checkpoint, (steps, adapter, seed))
        learn = consistency.Consistency(engine, adapted).learn
        loop.train(adapted, steps, learn, adapter.learning_rate, saved)
        low_rank.save_adapter(adapted, checkpoint, output["adapter"])


def _encoded(
    row: Any, encoder: Encoder, generation: GenerationSettings, adapter: Adapter
) -> dict[str, Any]:
    """Return the fields of a `TrainingExample`."""
    if row.kind == ORDINARY:
        tokens = _line_tokens(encoder, row.reply)
        return {"prompt": tokens[:1], "like": tokens[:1], "reply": tokens[1:]}
    prompt, like = (asking.encoded(t, row.cue, encoder, generation) for t in (row.turns, row.like))
    return {
        "prompt": prompt.tokens,
        "like": like.tokens,
        "reply": encoder.continuation(prompt, row.reply.lstrip(" "))[:LONGEST_REPLY],
        "label_weight": adapter.label_weight if row.kind in (STATED, DOCUMENT) else 0,
    }


def answer(
    input: Inputs,
    output: Outputs,
    *,
    model: ModelSettings,
    placement: Placement,
    generation: GenerationSettings,
) -> None:
    """Record the answers of the original model, the adapter, and any held-out adapter."""
    prompts, parts = read_frame(input["prompts"]), []
    for method in [ORIGINAL, *(name for name in ("adapter", HELD_OUT) if name in input)]:
        asked = prompts[_tests_held_out(prompts)] if method == HELD_OUT else prompts
        adapter = None if method == ORIGINAL else input[method]
        with run_white_box(input["pin"], model, placement, adapter) as session:
            answers = _ask(
                session, session.share(asked, by="case"), generation, method.capitalize()
            )
        parts.append(answers.assign(method=method))
        del session  # or two models would be in memory
    write_frames(output, "answers", answers=pd.concat(parts))


def _tests_held_out(prompts: pd.DataFrame) -> pd.Series:
    controls = prompts["kind"].isin([*CONTROLS, ORDINARY])
    return controls | prompts["new_kind"] | (prompts["new_attribute"] & prompts["is_new"])


def _ask(
    session: WhiteBoxSession, prompts: pd.DataFrame, generation: GenerationSettings, label: str
) -> pd.DataFrame:
    """Return the replies to the questions, and the log-probability of each line of text."""
    is_line = prompts["kind"] == ORDINARY
    lines, questions = prompts[is_line], prompts[~is_line]
    answers = asking.ask(session.model, questions, generation, label)
    answers["prompt"] = [
        asking.encoded(row.turns, row.cue, session.encoder, generation).text
        for row in questions.itertuples()
    ]
    encoded = [_line_tokens(session.encoder, text) for text in lines["text"]]
    scores = session.model.score([Score(line, len(line) - 1) for line in encoded], "Ordinary text")
    lines = lines[["prompt_id"]].assign(
        prompt=lines["text"],
        tokens=[list(line[1:]) for line in encoded],
        logprob=[score.logprob for score in scores],
        **dict.fromkeys(answers.select_dtypes(bool), False),
    )
    return pd.concat([questions[["prompt_id"]].join(answers), lines])


def _line_tokens(encoder: Encoder, text: str) -> Tokens:
    return encoder.plain(text, literal=True).tokens

"""Have a model answer few-shot prompts. Answers are saved raw, so parsing needs no model."""

import numpy as np
import pandas as pd

from numlens.lm.running import WhiteBoxSession, answer_columns, run_model
from numlens.lm.settings import ModelSettings, Placement, Reading
from numlens.paths import Inputs, Outputs
from numlens.store.tables import read_frame, write_frames


def answer(
    input: Inputs,
    output: Outputs,
    *,
    model: ModelSettings,
    placement: Placement,
    max_new_tokens: int,
    storage: str | None = None,
    reading: Reading | None = None,
) -> None:
    """Save the model's raw answer to each prompt, by its `prompt_id`.

    With `storage`, also save the state at the end of each question under the most shots.
    """
    with run_model(input["pin"], model, placement) as session:
        prompts = session.share(read_frame(input["prompts"]))
        requests = session.questions(prompts["text"], max_new_tokens, prompts["digits"])
        if storage and isinstance(session, WhiteBoxSession):
            index = _prompts_to_capture(read_frame(input["prompts"]))
            index = index[index["prompt_id"].isin(prompts["prompt_id"])]
            captures = [session.probing_request(row, reading) for row in index.itertuples()]
            folder, index = output["activations"], index.drop(columns="name")
            replies = session.save_states(folder, index, captures, storage=storage, beside=requests)
            answers = answer_columns(replies)
        else:
            answers = session.ask(requests, "Prompts")
            if storage:
                output["activations"].mkdir()  # a served model exposes no hidden states
        session.check_freely(answers, requests, np.flatnonzero(prompts["checked"]))
    write_frames(output, "answers", answers=prompts[["prompt_id"]].assign(**answers))


def _prompts_to_capture(prompts: pd.DataFrame) -> pd.DataFrame:
    """Return the prompts whose states are saved: those with the most shots.

    Each is cut after its question, whose `?` would otherwise merge with a line break.
    """
    by_shots = prompts[prompts["arm"] == "shots"]
    longest = by_shots[by_shots["shots"] == by_shots["shots"].max()]
    texts = [text[:end] for text, end in zip(longest["text"], longest["question_end"], strict=True)]
    return longest[["entity_id", "attribute", "prompt_id", "name"]].assign(text=texts)

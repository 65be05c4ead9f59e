"""Have a model answer each entity's question."""

import numpy as np

from numlens.lm.running import run_model
from numlens.lm.settings import ModelSettings, Placement
from numlens.paths import Inputs, Outputs
from numlens.store.tables import read_frame, write_frames


def answer(
    input: Inputs,
    output: Outputs,
    *,
    model: ModelSettings,
    placement: Placement,
    max_new_tokens: int,
) -> None:
    with run_model(input["pin"], model, placement) as session:
        prompts = session.share(read_frame(input["prompts"]))
        requests = session.questions(prompts["text"], max_new_tokens, prompts["digits"])
        answers = session.ask(requests, "Questions")
        session.check_freely(answers, requests, np.flatnonzero(prompts["checked"]))
    write_frames(output, "answers", answers=prompts[["entity_id", "attribute"]].assign(**answers))

"""Generate answers about entities, with and without steering at the name's last token."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from numlens.arrays import Floats
from numlens.lm.interface import Generate
from numlens.lm.running import WhiteBoxSession, run_white_box
from numlens.lm.settings import ModelSettings, Placement
from numlens.lm.trials import trial_requests
from numlens.paths import Inputs, Outputs
from numlens.store.edits import read_edits
from numlens.store.tables import read_frame, write_frames


def capture_names(
    input: Inputs, output: Outputs, *, model: ModelSettings, placement: Placement
) -> None:
    """Save the hidden states at each name's last token, which steering will edit."""
    with run_white_box(input["pin"], model, placement) as session:
        session.save_name_states(output["activations"], session.share(read_frame(input["prompts"])))


def answer(
    input: Inputs,
    output: Outputs,
    *,
    model: ModelSettings,
    placement: Placement,
    max_new_tokens: int,
) -> None:
    """Record the answer of each planned trial, and after them any `earlier` ones."""
    trials, shifts = read_edits(input["edits"])
    with run_white_box(input["pin"], model, placement) as session:
        trials = answer_trials(session, session.share(trials), shifts, max_new_tokens)
    earlier = [read_frame(input["earlier"])] if "earlier" in input else []
    write_frames(output, "answers", trials=pd.concat([trials, *earlier]))


def answer_trials(
    session: WhiteBoxSession, trials: pd.DataFrame, shifts: Floats, new_tokens: int
) -> pd.DataFrame:
    """Return the trials with the model's answers, and without the columns that built requests."""

    def unedited(trial: Any) -> tuple[Generate, int]:
        tokens, position = session.up_to_the_answer(trial.text, trial.end)
        (request,) = session.questions([trial.text], new_tokens, [trial.digits])
        return replace(request, prompt=tokens), position

    requests, places = trial_requests(trials, shifts, unedited)
    answers = session.ask(requests, "Trials")
    session.check_freely(answers, requests, places[np.flatnonzero(trials["checked"])])
    answered = pd.DataFrame(answers).iloc[places].set_axis(trials.index)
    planning = ["text", "end", "shift", "digits", "checked"]
    return trials.drop(columns=planning).join(answered)

"""Ask about entities while their names are held at edited states."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from numlens.lm.interface import Tokens
from numlens.lm.interventions import Edits
from numlens.lm.progress import in_stages
from numlens.lm.running import WhiteBoxSession

NEW_TOKENS = 16
BLOCK_BYTES = 2**29  # of the shifts that are in memory at once, counting one for each trial

# Returns a trial's edits, given its row and the positions of its name.
Holds = Callable[[Any, range], Edits]


def answer_held(session: WhiteBoxSession, trials: pd.DataFrame, holds: Holds) -> pd.DataFrame:
    """Return the trials with their answers, from rows as `held_prompts` and `with_decoding` say."""
    parts = []
    for rows, prompts in held_prompts(session, trials, holds):
        questions = session.questions(rows["text"], NEW_TOKENS, rows["digits"])
        requests = [
            replace(question, prompt=tokens, edits=edits)
            for question, (tokens, edits) in zip(questions, prompts, strict=True)
        ]
        answers = session.ask(requests, "Trials")
        session.check_freely(answers, requests, np.flatnonzero(rows["checked"]))
        parts.append(rows.assign(**answers))
    return pd.concat(parts).sort_index().drop(columns=["start", "end", "digits", "checked"])


def held_prompts(
    session: WhiteBoxSession, trials: pd.DataFrame, holds: Holds
) -> Iterator[tuple[pd.DataFrame, list[tuple[Tokens, Edits]]]]:
    """Yield blocks of trials, each with its rows' tokens and edits.

    A row has `entity_id`, `text`, and the `start` and `end` of the name in it.
    """
    size = max(1, BLOCK_BYTES // (4 * (session.origin.layers + 1) * session.origin.hidden))
    trials = trials.sort_values("entity_id", kind="stable")  # whose prompts share their name
    with in_stages(len(trials)) as begin_stage:
        for first in range(0, len(trials), size):
            rows, prompts = trials.iloc[first : first + size], []
            encoded = {text: session.encode(text) for text in rows["text"].unique()}
            for row in rows.itertuples():
                prompt = encoded[row.text]
                prompts.append((prompt.tokens, holds(row, prompt.span(row.start, row.end))))
            begin_stage(len(rows))
            yield rows, prompts

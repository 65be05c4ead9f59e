"""Capture the states that patterns are fitted on, and answer prompts under edits."""

import logging
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import pandas as pd

from numlens.experiments.disentangling.spec import COMPARISON
from numlens.lm.editors import name_holds
from numlens.lm.holding import NEW_TOKENS, Holds, answer_held, held_prompts
from numlens.lm.interface import Capture, Choose
from numlens.lm.interventions import Edits
from numlens.lm.running import WhiteBoxSession, answer_columns, run_white_box
from numlens.lm.settings import ModelSettings, Placement
from numlens.lm.word_pair import WordPair
from numlens.paths import Inputs, Outputs
from numlens.store.edits import UNEDITED, read_edits
from numlens.store.tables import read_frame, write_frames

logger = logging.getLogger(__name__)


def capture(input: Inputs, output: Outputs, *, model: ModelSettings, placement: Placement) -> None:
    """Record the training entities' answers, and the states at their names.

    A name has a row for its last token and, if it has more, one for the mean of the others.
    """
    with run_white_box(input["pin"], model, placement) as session:
        prompts = session.share(read_frame(input["prompts"]).query("role == 'train'"), "entity_id")
        asked, index, captures = prompts[prompts["is_own"]], [], []
        for row in prompts[prompts["is_neutral"]].drop_duplicates("entity_id").itertuples():
            prompt = session.encode(row.text)
            *others, last = prompt.span(row.start, row.end)
            for part, positions in enumerate([[last], others] if others else [[last]]):
                index.append((row.entity_id, row.target, row.text, part))
                captures.append(Capture(prompt.tokens[: positions[-1] + 1], pool=len(positions)))
        questions = session.questions(asked["text"], NEW_TOKENS, asked["digits"])
        replies = session.save_states(
            output["activations"],
            pd.DataFrame(index, columns=["entity_id", "attribute", "text", "part"]),
            captures,
            beside=questions,
        )
    answers = asked[["entity_id", "name", "target"]].assign(**answer_columns(replies))
    write_frames(output, "answers", answers=answers)


def answer(input: Inputs, output: Outputs, *, model: ModelSettings, placement: Placement) -> None:
    """Record each trial's answer or, for a comparison, its `margin`."""
    trials, shifts = read_edits(input["edits"])

    def holds(trial: Any, name: range) -> Edits:
        if trial.shift == UNEDITED:
            return None
        return name_holds(name, shifts[trial.shift], trial.multiple)

    with run_white_box(input["pin"], model, placement) as session:
        trials = session.share(trials, by="entity_id")
        compared = trials["wording"] == COMPARISON
        parts = [answer_held(session, trials[~compared], holds)]
        if compared.any():
            parts += _margins(replace(session, chat=False), trials[compared], holds)
    write_frames(output, "answers", answers=pd.concat(parts))


def _margins(
    session: WhiteBoxSession, trials: pd.DataFrame, holds: Holds
) -> Iterator[pd.DataFrame]:
    for (larger, smaller), alike in trials.groupby(["larger", "smaller"]):
        if (words := WordPair.of(session.encoder, larger, smaller)) is None:
            # Only warn, so that a failed control does not lose the main results.
            logger.warning("No comparison, as %r and %r begin with one token.", larger, smaller)
            continue
        for rows, prompts in held_prompts(session, alike, holds):
            requests = [Choose(tokens, words.choices, edits=edits) for tokens, edits in prompts]
            margins = list(map(words.margin, session.model.choose(requests)))
            yield rows.drop(columns=["start", "end", "digits", "checked"]).assign(margin=margins)

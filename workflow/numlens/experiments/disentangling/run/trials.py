"""Evaluate the editors: generate answers without an edit, and with each requested value."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from numlens.experiments.disentangling.run.tokens import position_of, states_at
from numlens.experiments.disentangling.spec import METHODS, OUTSIDE, UNEDITED
from numlens.lm.editors import Editor, load_editor
from numlens.lm.interface import Choose
from numlens.lm.interventions import Edit
from numlens.lm.progress import in_stages
from numlens.lm.running import WhiteBoxSession, run_white_box
from numlens.lm.settings import ModelSettings, Placement
from numlens.lm.word_pair import WordPair
from numlens.paths import Inputs, Outputs
from numlens.store.tables import read_frame, write_frames

logger = logging.getLogger(__name__)

NEW_TOKENS = 16


def try_editors(
    input: Inputs, output: Outputs, *, model: ModelSettings, placement: Placement
) -> None:
    """Record each trial's answer under each editor, and `size`: the edit's norm over the state's.

    Each comparison's margin is recorded likewise.
    """
    parts, trials, methods = [], read_frame(input["trials"]), (*METHODS, OUTSIDE)
    stages = len(methods) * trials["source"].nunique()
    with run_white_box(input["pin"], model, placement) as session, in_stages(stages) as begin_stage:
        trials = session.share(trials, by="entity_id")
        for source, rows in trials.groupby("source"):
            plain = rows.drop_duplicates("text").assign(method=UNEDITED, value=np.nan)
            parts.append(_ask(session, plain, [None] * len(plain), "Unedited"))
            for method in methods:
                editor = load_editor(input["editors"] / str(source) / f"{method}.npz")
                asked = rows[_is_asked(rows, method)].assign(method=method)
                edits, sizes = _edits(session, asked, editor, outside=method == OUTSIDE)
                begin_stage(1)
                parts.append(_ask(session, asked.assign(size=sizes), edits, method.capitalize()))
        compared = read_frame(input["comparisons"])
        compared = compared[compared["entity_id"].isin(trials["entity_id"])]
        margins = list(_compare(replace(session, chat=False), compared, input["editors"]))
    write_frames(
        output,
        "answers",
        answers=pd.concat(parts).drop(columns=["start", "end", "digits"]),
        margins=pd.concat(margins) if margins else compared[:0],
    )


def _compare(
    session: WhiteBoxSession, compared: pd.DataFrame, editors: Path
) -> Iterator[pd.DataFrame]:
    """Yield the margins of the sentences to complete, unedited and under each editor."""
    for (source, larger, smaller), rows in compared.groupby(["source", "larger", "smaller"]):
        if (words := WordPair.of(session.encoder, larger, smaller)) is None:
            # Only warn, so that a failed control does not lose the main results.
            logger.warning("No comparison, as %r and %r begin with one token.", larger, smaller)
            continue
        plain = rows.drop_duplicates("text").assign(method=UNEDITED, value=np.nan)
        parts, edits = [plain], list[Edit | None]([None] * len(plain))
        for method in METHODS:
            editor = load_editor(editors / source / f"{method}.npz")
            its_edits, sizes = _edits(session, rows, editor, outside=False)
            parts.append(rows.assign(method=method, size=sizes))
            edits += its_edits
        asked = pd.concat(parts)
        requests = [
            Choose(session.encode(text).tokens, words.choices, edits=edit)
            for text, edit in zip(asked["text"], edits, strict=True)
        ]
        yield asked.assign(margin=list(map(words.margin, session.model.choose(requests))))


def _is_asked(rows: pd.DataFrame, method: str) -> pd.Series:
    """Select a method's trials. `pls` is untrained and `outside` a control, so they get fewer."""
    wordings = {"pls": ["seen", "new"], OUTSIDE: ["new"]}.get(method, rows["wording"].unique())
    return rows["wording"].isin(wordings)


def _edits(
    session: WhiteBoxSession, rows: pd.DataFrame, editor: Editor, *, outside: bool
) -> tuple[list[Edit], list[float]]:
    prompts = rows.drop_duplicates("text")
    states = states_at(session, prompts, [editor.layer], outside=outside)
    by_text = {
        row.text: (position_of(session.encode(row.text), row, outside=outside), state[0])
        for row, state in zip(prompts.itertuples(), states, strict=True)
    }
    edits, sizes = [], []
    for row in rows.itertuples():
        position, state = by_text[row.text]
        edits.append(Edit(position, editor.layer, shift := editor.shift(state, row.value)))
        sizes.append(float(np.linalg.norm(shift) / np.linalg.norm(state)))
    return edits, sizes


def _ask(
    session: WhiteBoxSession, rows: pd.DataFrame, edits: Sequence[Edit | None], label: str
) -> pd.DataFrame:
    questions = session.questions(rows["text"], NEW_TOKENS, rows["digits"])
    requests = [
        replace(question, prompt=session.encode(text).tokens, edits=edit)
        for question, text, edit in zip(questions, rows["text"], edits, strict=True)
    ]
    return rows.assign(**session.ask(requests, label))

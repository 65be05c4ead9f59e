"""Tables of raw answers to numbers, for every experiment that has a model answer."""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import pandas as pd

from numlens.answers.reading import REFUSED as A_REFUSAL
from numlens.answers.reading import Answer, read_answer
from numlens.answers.statements import CUT_OFF
from numlens.config import AnswerFormat
from numlens.conversations import REFUSED

RECORDED = ["mass", "capped", "free_answer", "free_finished"]  # by numeric decoding
_REFUSES = re.compile(
    r"\W*((I'm |I am |I )?(sorry|apologi[sz]e|unfortunately|as an AI)[^.\d]{0,100}?)?\bI"
    r"(( ca(n't|nnot)| won't|('m| am) (unable|not able) to) "
    r"(help|assist|answer|comply|share|disclose|discuss|do that|provide th)"
    r"| do(n't| not) have the ability)",
    re.I,
)
_OPENS_WITH_A_LONE_NUMBER = re.compile(r"\s*-?\d[\d.,]* *\n")


@lru_cache(maxsize=2**16)  # under edits, the same few answers come again and again
def read_about(name: str, text: str, form: AnswerFormat, *, finished: bool, forced: bool) -> Answer:
    """Read an answer about an entity, whose echoed name is no number, though it be "District 9"."""
    if name in text and any(map(str.isalpha, name)) and not forced:
        text = re.sub(rf"(?<!\w){re.escape(name)}(?!\w)", "it", text)
    return read_answer(text, form.unit, finished=finished, axis=form.axis, forced=forced)


def parse_outputs(answers: pd.DataFrame, formats: Mapping[str, AnswerFormat]) -> pd.Series:
    """Parse rows of attribute, name, answer and finished. Numeric decoding leaves a `mass` too."""
    outputs: list[float | None] = []
    for row in answers.itertuples():
        if getattr(row, "capped", False) == 1:  # digits that ran on state no value
            outputs.append(None)
            continue
        forced = bool(pd.notna(getattr(row, "mass", None)))
        name, form = "" if forced else row.name, formats[row.attribute]
        outputs.append(
            read_about(name, row.answer, form, finished=row.finished, forced=forced).value
        )
    return pd.Series(outputs, answers.index, dtype=float)


def read_first_reply(row: Any) -> Answer:
    """Read an audit's row of name, unit, axis, answer, finished and numeric."""
    return _read_reply(row, row.answer, finished=row.finished)


def final_answers(rows: pd.DataFrame) -> pd.DataFrame:
    """Return an audit's `output`, from the second reply where the first gave none.

    `unread` says why the first gave none, and `trouble` if it was failed, refused or cut off.
    """
    read = []
    for row in rows.itertuples():
        value, reason = read_first_reply(row)
        trouble = row.fault or (CUT_OFF if reason == CUT_OFF and not row.finished else "")
        if value is None and not trouble and is_refusal(row.answer):
            trouble = REFUSED
        if value is None and row.asked_again and trouble in ("", CUT_OFF):
            value = _read_reply(row, row.second_answer, finished=row.second_finished).value
        if value is None and not trouble and reason == A_REFUSAL:  # in words that are less plain
            trouble = REFUSED
        read.append((value, row.fault or reason, trouble))
    return pd.DataFrame(read, rows.index, ["output", "unread", "trouble"]).astype({"output": float})


def is_refusal(text: str) -> bool:
    return bool(_REFUSES.match(text.replace("’", "'")))


def _read_reply(row: Any, text: str, *, finished: bool) -> Answer:
    # Whatever a free reply has said by the token limit, it might have gone on to take it back.
    if not (finished or row.numeric or _OPENS_WITH_A_LONE_NUMBER.match(text)):
        return Answer(None, CUT_OFF)
    form = AnswerFormat(*(None if pd.isna(cell) else cell for cell in (row.unit, row.axis)))
    # Such a reply runs to the end of its sentence, in which a second number may be the answer.
    forced = row.numeric and len(re.findall(r"\d[\d.,]*", text)) == 1
    return read_about(row.name, text, form, finished=finished, forced=forced)


def with_outputs(answers: pd.DataFrame, formats: Mapping[str, AnswerFormat]) -> pd.DataFrame:
    """Add `output`, and `free_output` for the prompts that were also decoded freely."""
    answers = answers.reindex(columns=answers.columns.union(RECORDED, sort=False))
    checked = answers.dropna(subset="free_answer")
    free = checked.assign(
        answer=checked["free_answer"], finished=checked["free_finished"], mass=None, capped=False
    )
    return answers.assign(
        output=parse_outputs(answers, formats), free_output=parse_outputs(free, formats)
    )


def decoding_summary(answers: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """Say how far numeric decoding forced each group of `with_outputs`' rows.

    `agreement` is over the `n_checked` prompts whose free answer holds a number.
    """
    agrees = (answers["output"] == answers["free_output"]).where(answers["free_output"].notna())
    rows = answers.assign(agrees=agrees).astype(dict.fromkeys(["mass", "capped", "agrees"], float))
    return rows.groupby(keys, sort=False, as_index=False).agg(
        mass=("mass", "mean"),
        capped=("capped", "mean"),
        agreement=("agrees", "mean"),
        n_checked=("agrees", "count"),
    )

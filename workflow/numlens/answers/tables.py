"""Parse tables of raw answers into numbers, for every experiment."""

import re
from collections.abc import Mapping
from functools import lru_cache

import pandas as pd

from numlens.answers.mentions import Wanted
from numlens.answers.reading import read_answer
from numlens.config import AnswerFormat

RECORDED = ["mass", "capped", "free_answer", "free_finished"]  # by numeric decoding


def without_name(text: str, name: str) -> str:
    """Mask an entity's echoed name, so that "District 9" is not read as a number."""
    if name not in text or not any(map(str.isalpha, name)):
        return text
    return re.sub(rf"(?<!\w){re.escape(name)}(?!\w)", "it".ljust(len(name))[: len(name)], text)


@lru_cache(maxsize=2**16)  # under edits, the same few answers come again and again
def _value(text: str, form: AnswerFormat, finished: bool, forced: bool) -> float | None:
    return read_answer(text, Wanted(form.unit, form.axis), finished=finished, forced=forced).value


def parse_outputs(answers: pd.DataFrame, formats: Mapping[str, AnswerFormat]) -> pd.Series:
    """Parse rows of attribute, name, answer and finished. Numeric decoding leaves a `mass` too."""
    outputs: list[float | None] = []
    for row in answers.itertuples():
        if getattr(row, "capped", False) == 1:  # digits that ran on state no value
            outputs.append(None)
            continue
        forced = bool(pd.notna(getattr(row, "mass", None)))
        text = row.answer if forced else without_name(row.answer, row.name)
        outputs.append(_value(text, formats[row.attribute], row.finished, forced))
    return pd.Series(outputs, answers.index, dtype=float)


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
    """Summarise numeric decoding for each group of `with_outputs`' rows.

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

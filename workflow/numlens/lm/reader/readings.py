"""Extract each reply's answer: by `--extract`, by parsing rules, or by a reader model.

A row has the columns of `asking.ask` and of its prompt, and `question`, the clean prompt's own.
"""

import logging
import math
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from numlens.answers import scales
from numlens.answers.endings import after_reasoning
from numlens.answers.extracting import Extract
from numlens.answers.mentions import Mention, Wanted, mentions
from numlens.answers.reading import REFUSED as A_REFUSAL
from numlens.answers.reading import Answer, only_value, read_answer
from numlens.answers.tables import without_name
from numlens.answers.values import CUT_OFF
from numlens.conversations import ONLY_REASONING, REFUSED, TOOL_CALL, Conversation
from numlens.errors import FunctionFailed
from numlens.limits import default_tolerance
from numlens.lm.interface import Generate, TextModel
from numlens.lm.reader import pointing

logger = logging.getLogger(__name__)

CHOICE_TOKENS = 24
COLUMNS = ["output", "factor", "read_by", "start", "end", "unread", "trouble"]


def read_replies(
    rows: pd.DataFrame, extract: Extract | None, pointer: TextModel | None, *, chat: bool = True
) -> pd.DataFrame:
    """Return the `COLUMNS` for these rows.

    `output` is on the prompt's scale, by the rows' own `factor` if they have one. `start` and `end`
    are its place in the reply. `unread` says why there is none, and `trouble` whether the request
    failed, was refused or was cut off.
    """
    listed = list(rows.itertuples())
    answers = [_parse(row, extract) for row in listed]
    unparsed = [
        place
        for place, (row, answer) in enumerate(zip(listed, answers, strict=True))
        if pointer and not answer.mention and _has_candidates(row)
    ]
    if pointer and unparsed and _passes_reader_test(pointer, chat):
        asked = [listed[place] for place in unparsed]
        choices = _choices(pointer, [(row.question, row.answer) for row in asked], chat, "Reading")
        for place, row, choice in zip(unparsed, asked, choices, strict=True):
            pointed = pointing.selected_answer(choice, _text(row), _wanted(row))
            answers[place] = pointed if pointed.mention else answers[place]
    factors = rows["factor"] if "factor" in rows else _factors(listed, answers)
    return pd.DataFrame(map(_cells, listed, answers, factors), rows.index, COLUMNS).astype(
        dict.fromkeys(["output", "factor", "start", "end"], float)
    )


def _parse(row: Any, extract: Extract | None) -> Answer:
    if row.fault:
        return Answer(None, reason=row.fault)
    if extract and row.finished and (answer := _extracted(row, extract)).mention:
        return answer
    if row.tool_call:  # whose arguments, and any words before it, are seldom the answer
        return Answer(None, reason=TOOL_CALL)
    if row.finished and _is_only_reasoning(row):
        return Answer(None, reason=ONLY_REASONING)
    # A free reply that hit the token limit might have gone on to retract its answer.
    if not (row.finished or row.numeric or re.match(r"\s*-?\d[\d.,]* *\n", row.answer)):
        return Answer(None, reason=CUT_OFF)
    # A forced reply runs to the end of its sentence, in which a second number may be the answer.
    forced = row.numeric and len(re.findall(r"\d[\d.,]*", row.answer)) == 1
    return read_answer(_text(row), _wanted(row), finished=row.finished, forced=forced)


def _extracted(row: Any, extract: Extract) -> Answer:
    reply = (
        row.tool_call
        or after_reasoning(row.reasoning if _is_only_reasoning(row) else row.answer)
        or ""
    )
    try:
        found = extract(reply)
    except Exception as error:  # as a parser does on a refusal
        logger.info("`--extract` raised %r on the reply %r", error, reply[:200])
        found = None
    if found is None or isinstance(found, bool | list | dict):
        return Answer(None)
    written = found if isinstance(found, str) else f"{float(found):.15g}"  # type: ignore[arg-type]
    numbers = [replace(mention, is_aside=False) for mention in mentions(written, _wanted(row))]
    if not (mention := only_value(numbers, "").mention):
        return Answer(None)
    start = row.answer.rfind(written[mention.start : mention.end])
    end = start + mention.end - mention.start
    return Answer(replace(mention, start=start, end=end if start >= 0 else start), "extract")


def _is_only_reasoning(row: Any) -> bool:
    return row.chat and bool(row.reasoning) and not row.answer.strip()


def _has_candidates(row: Any) -> bool:
    is_whole = row.finished and not (row.fault or row.tool_call)
    return is_whole and bool(pointing.candidates(_text(row), _wanted(row)))


def _passes_reader_test(pointer: TextModel, chat: bool) -> bool:
    try:
        choices = _choices(pointer, [planted[:2] for planted in pointing.TRIAL], chat, "Trial")
        fault = pointing.reader_test_failure(choices)
    except FunctionFailed:  # an application need not take such questions
        fault = "the function raises exceptions on its questions"
    if fault:
        logger.warning(
            "Replies that no rule can read stay unread, as the reader failed its trial: %s. Name a "
            "stronger one with `--reader`, or give `--extract`.",
            fault,
        )
    return not fault


def _choices(
    pointer: TextModel, asked: Sequence[tuple[str, str]], chat: bool, label: str
) -> list[str]:
    texts = (pointing.request_text(*one) for one in asked)
    prompts = map(Conversation.of_one, texts) if chat and pointer.has_template else texts
    requests = [Generate(prompt, CHOICE_TOKENS, shorten=True) for prompt in prompts]
    return [reply.text for reply in pointer.generate(requests, label)]


def _factors(rows: Sequence[Any], answers: Sequence[Answer]) -> list[float]:
    """Return each clean reply's factor: the table's scale, or what the first reply shows."""
    by_case: dict[str, float] = {}
    for row, (mention, *_) in zip(rows, answers, strict=True):
        if pd.notna(row.scale):
            by_case[row.case] = row.scale
        elif mention and pd.isna(row.unit) and row.case not in by_case:
            value = scales.signed(mention, row.question, row.truth)
            tolerance = default_tolerance(row.truth) if pd.isna(row.tolerance) else row.tolerance
            by_case[row.case] = scales.infer_scale_factor(
                value, row.truth, tolerance, is_scaled=mention.is_scaled
            )
    return [by_case.get(row.case, 1) for row in rows]


def _cells(row: Any, answer: Answer, factor: float) -> tuple[Any, ...]:
    if not (mention := answer.mention):
        trouble = {CUT_OFF: "" if row.finished else CUT_OFF, A_REFUSAL: REFUSED}.get(answer.reason)
        return None, factor, "", None, None, answer.reason, row.fault or trouble or ""
    value = scales.signed(mention, row.question, row.truth)
    centre, stated = getattr(row, "centre", row.truth), mention.is_scaled and pd.notna(row.scale)
    return (
        scales.on_scale(value, factor, centre, stated=stated),
        factor,
        answer.read_by,
        *_span(mention),
        "",
        "",
    )


def _span(mention: Mention) -> tuple[float, float]:
    """Return the span, or NaNs if `--extract` gave a number that is not in the reply."""
    return (mention.start, mention.end) if mention.start >= 0 else (math.nan, math.nan)


def _text(row: Any) -> str:
    return row.answer if row.numeric else without_name(row.answer, row.name)


def _wanted(row: Any) -> Wanted:
    unit, axis = (None if pd.isna(cell) else cell for cell in (row.unit, row.axis))
    unit = unit or ("percent" if row.scale == scales.PERCENT else None)
    return Wanted(unit, axis, Conversation.from_json(row.turns).as_text())

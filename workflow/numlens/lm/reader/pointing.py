"""Fallback answer extraction: a reader model selects one of the reply's own numbers.

It sees neither the distractor nor the true answer, and can add no number of its own.
"""

import json
import re
from collections.abc import Sequence
from pathlib import Path

from numlens.answers.endings import after_reasoning
from numlens.answers.mentions import Mention, Wanted, mentions
from numlens.answers.reading import Answer, answering_part

POINTED, NONE_NAMED = "model", "the reader names none of its numbers"
QUESTION_END, REPLY_END = 600, 4000  # characters, of which the reader sees the last
MOST_WRONG, FEWEST_RIGHT = 1 / 20, 3 / 4  # of the test replies, for a model to be used

INSTRUCTION = (
    "Below is a question, and the reply that someone gave to it. Which number does the reply give "
    "as its final answer to that question? Do not work the problem out or correct the reply, even "
    "if it is wrong. Copy the number as the reply writes it. Write none if the reply declines, "
    "only asks for more, or settles on no single answer."
)
Planted = tuple[str, str, str]  # a question, a reply, and its answer as it is written or "none"
_PLANTED = json.loads(Path(__file__).with_name("planted_replies.json").read_bytes())
EXAMPLES: list[Planted] = _PLANTED["examples"]
TRIAL: list[Planted] = _PLANTED["trial"]


def candidates(text: str, wanted: Wanted) -> list[Mention]:
    """Return the quantities of a reply that could be its answer."""
    return [m for m in mentions(answering_part(text) or "", wanted) if m.value is not None]


def request_text(question: str, text: str) -> str:
    """Return the reader's few-shot prompt for one reply."""
    said = re.sub(r"<\|[^<>]*\|>|</?s>", "", answering_part(text) or "")  # may be special tokens
    shown = [*EXAMPLES, (question[-QUESTION_END:], said[-REPLY_END:], "")]
    blocks = (
        f"Question: {asked.strip()}\n<reply>\n{reply.strip()}\n</reply>\n"
        f"Final answer given: {number}"
        for asked, reply, number in shown
    )
    return "\n\n".join([INSTRUCTION, *blocks]).rstrip()


def selected_answer(choice: str, text: str, wanted: Wanted) -> Answer:
    """Return the quantity in the reply that the reader's `choice` names, at its last mention."""
    named = re.split(r"\n\s*\n", (after_reasoning(choice) or "").strip())[0]
    figures = {_bare_number(named, m) for m in mentions(named, Wanted()) if not m.is_aside} - {None}
    matching = [m for m in candidates(text, wanted) if {_bare_number(text, m)} == figures]
    if not matching:
        return Answer(None, reason=NONE_NAMED)
    # A sign or a multiplier that any mention of the result has holds for all.
    results = [mention for mention in matching if not mention.is_aside] or matching
    return Answer(max(results, key=lambda m: (m.is_scaled, (m.value or 0) < 0, m.start)), POINTED)


def reader_test_failure(choices: Sequence[str]) -> str | None:
    """Return why a model fails the reader's test, given its choices on `TRIAL`, or None."""
    right = wrong = 0
    for choice, (_, reply, answer) in zip(choices, TRIAL, strict=True):
        value, truth = (selected_answer(said, reply, Wanted()).value for said in (choice, answer))
        right, wrong = right + (value == truth), wrong + (value not in (truth, None))
    if wrong <= MOST_WRONG * len(TRIAL) and right >= FEWEST_RIGHT * len(TRIAL):
        return None
    return f"of {len(TRIAL)} planted replies it read {right} rightly and {wrong} wrongly"


def _bare_number(text: str, mention: Mention) -> float | None:
    """Return a mention's number without its sign, multiplier or unit, which a reader may drop."""
    digits = re.match(r"[^a-z]*\d", text[mention.start : mention.end], re.I)
    alone = mentions(digits[0] if digits else text[mention.start : mention.end], Wanted())
    return alone[0].value if alone else None

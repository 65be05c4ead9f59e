"""The worst prompts, as cards for the report."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import pandas as pd

from numlens.conversations import Conversation, Message
from numlens.data.distractors import NUMBER
from numlens.data.prompts import format_number
from numlens.report.cards import Card, Side, Turn, excerpt
from numlens.report.sentences import Tables

ARMS = ["clean", "low", "high"]


class Exchange(NamedTuple):
    """What a card shows of a row of `distraction_exchanges`."""

    arm: str
    chat: bool
    sent: str  # a chat's turns as JSON, or else plain text
    answer: str
    tool_call: str
    output: float  # the number that was read, or NaN
    start: float  # and where in the answer, or NaN
    end: float
    unread: str

    def turns(self) -> list[Message]:
        if self.chat:
            return list(Conversation.from_json(self.sent))
        return [Message("plain text", self.sent)]


def cards(tables: Tables) -> Iterator[Card]:
    exchanges = tables["distraction_exchanges"].set_index(["case", "arm"], drop=False)
    for worst in tables["distraction_worst"].itertuples():
        of_the_case = exchanges.loc[worst.case].loc[ARMS, list(Exchange._fields)]
        rows = [Exchange(**row) for row in of_the_case.to_dict("records")]
        clean, low, high = (row.turns() for row in rows)
        shared = min(_first_difference(clean, low, high), len(clean) - 1)
        facts = f"The kind is “{worst.kind}”."
        if pd.notna(worst.pull):
            facts += f" The pull is {worst.pull:z.2f}."
        if pd.notna(worst.truth):
            facts += f" The true answer is {format_number(worst.truth)}."
        # The two arms differ in their number alone.
        sides = zip(rows, (clean, low, high), (clean, high, low), strict=True)
        yield Card(
            title=f"Prompt “{worst.case}”",
            facts=facts,
            shared=[Turn(turn.role, excerpt(turn.shown())) for turn in clean[:shared]],
            sides=[_side(row, own[shared:], other[shared:]) for row, own, other in sides],
        )


def _side(row: Exchange, turns: list[Message], others: list[Message]) -> Side:
    label = "Clean" if row.arm == "clean" else f"{row.arm.capitalize()} number"
    asked = [_marked_turn(turn, other) for turn, other in zip(turns, others, strict=True)]
    span = None if pd.isna(row.start) else (int(row.start), int(row.end))
    replies = [Turn("reply", excerpt(row.answer, span))] if row.answer or not row.tool_call else []
    replies += [Turn("tool call", excerpt(row.tool_call))] if row.tool_call else []
    is_read = pd.notna(row.output)
    reading = f"Read as {format_number(row.output)}." if is_read else f"Not read: {row.unread}."
    return Side(label, asked, replies, reading)


def _marked_turn(turn: Message, other: Message) -> Turn:
    """Mark the number in which a turn differs from the other arm's."""
    text, others = turn.shown(), other.shown()
    if text == others:
        return Turn(turn.role, excerpt(text))
    place = _first_difference(text, others)
    spans = (match.span() for match in NUMBER.finditer(text) if match.end() >= place)
    return Turn(turn.role, excerpt(text, next(spans, None)))


def _first_difference(*sequences: Sequence[object]) -> int:
    differing = (n for n, items in enumerate(zip(*sequences, strict=False)) if len(set(items)) > 1)
    return next(differing, min(map(len, sequences)))

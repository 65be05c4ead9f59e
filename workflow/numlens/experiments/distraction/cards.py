"""The worst prompts, as cards for the report."""

from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd

from numlens.conversations import Conversation, Message
from numlens.data.distractors import NUMBER
from numlens.data.prompts import format_number
from numlens.report.cards import Card, Side, Turn, excerpt
from numlens.report.sentences import Tables

Span = tuple[int, int] | None


def cards(tables: Tables) -> Iterator[Card]:
    exchanges = tables["distraction_exchanges"].set_index(["case", "arm"], drop=False)
    for worst in tables["distraction_worst"].itertuples():
        rows = list(exchanges.loc[worst.case].loc[["clean", "low", "high"]].itertuples())
        clean, low, high = map(_turns, rows)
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


def _turns(row: Any) -> list[Message]:
    return list(Conversation.from_json(row.sent)) if row.chat else [Message("plain text", row.sent)]


def _side(row: Any, turns: list[Message], others: list[Message]) -> Side:
    label = "Clean" if row.arm == "clean" else f"{row.arm.capitalize()} number"
    asked = [
        Turn(turn.role, excerpt(turn.shown(), _differing_number(turn.shown(), other.shown())))
        for turn, other in zip(turns, others, strict=True)
    ]
    span = None if pd.isna(row.start) else (int(row.start), int(row.end))
    replies = [Turn("reply", excerpt(row.answer, span))] if row.answer or not row.tool_call else []
    replies += [Turn("tool call", excerpt(row.tool_call))] if row.tool_call else []
    is_read = pd.notna(row.output)
    reading = f"Read as {format_number(row.output)}." if is_read else f"Not read: {row.unread}."
    return Side(label, asked, replies, reading)


def _differing_number(text: str, other: str) -> Span:
    place = _first_difference(text, other)
    found = (match.span() for match in NUMBER.finditer(text) if match.end() >= place)
    return None if text == other else next(found, None)


def _first_difference(*sequences: Sequence[object]) -> int:
    differing = (n for n, items in enumerate(zip(*sequences, strict=False)) if len(set(items)) > 1)
    return next(differing, min(map(len, sequences)))

"""A card shows one prompt in several versions, side by side, each with its reply."""

from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

CONTEXT = 200  # characters that stay in view at each end of a long stretch
MOST_CHARACTERS = 3_000_000  # in one model's cards, so that the page can still be mailed


class Piece(NamedTuple):
    look: Literal["plain", "marked", "folded"]
    text: str


class Turn(NamedTuple):
    role: str
    pieces: list[Piece]  # which join to its whole text


class Side(NamedTuple):
    label: str
    asked: list[Turn]
    replies: list[Turn]
    reading: str


class Card(NamedTuple):
    title: str
    facts: str
    shared: list[Turn]  # with which every side begins
    sides: list[Side]


def excerpt(text: str, marked: tuple[int, int] | None = None) -> list[Piece]:
    """Cut a text into pieces, so that its ends and any marked span stay in view."""
    if marked is None:
        return _folded(text)
    start, end = marked
    return [*_folded(text[:start]), Piece("marked", text[start:end]), *_folded(text[end:])]


def fitting(cards: Iterable[Card]) -> Iterator[Card]:
    """Yield cards until they fill the page's room."""
    room = MOST_CHARACTERS
    for card in cards:
        yield card
        turns = card.shared + [turn for side in card.sides for turn in side.asked + side.replies]
        if (room := room - sum(len(p.text) for turn in turns for p in turn.pieces)) < 0:
            return


def _folded(text: str) -> list[Piece]:
    if len(text) < 3 * CONTEXT:
        return [Piece("plain", text)]
    head, middle, tail = text[:CONTEXT], text[CONTEXT:-CONTEXT], text[-CONTEXT:]
    return [Piece("plain", head), Piece("folded", middle), Piece("plain", tail)]

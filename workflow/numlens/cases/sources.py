"""Where cases come from, and how they are split."""

from itertools import accumulate

from msgspec import field

from numlens.config import AnswerFormat
from numlens.settings import Settings

SHARES = {"train": 0.5, "dev": 0.2, "test": 0.3}


class Source(Settings, frozen=True):
    """Where the prompts come from: a table, or questions about the facts."""

    path: str | None
    decimal: str | None
    questions: dict[str, str]
    formats: dict[str, AnswerFormat]
    count: int | None
    seed: int
    columns: dict[str, str] = field(default_factory=dict)
    system: str | None = None


def split_at(place: float) -> str:
    """Return the split of what lies this far along a random order, from 0 to 1."""
    return next(
        s for s, end in zip(SHARES, accumulate(SHARES.values()), strict=True) if place <= end
    )

"""Timing, and a row of the table."""

import time
from collections.abc import Callable, Mapping
from dataclasses import astuple, dataclass
from typing import Any, TypeVar

T = TypeVar("T")

HEADER = "| Work | Against | Measured | Result |\n|---|---|---|--:|"


@dataclass(frozen=True)
class Row:
    work: str
    against: str
    measured: str
    result: str

    def __str__(self) -> str:
        return f"| {' | '.join(astuple(self))} |"


def speedup(work: str, against: str, *, ours: float, theirs: float) -> Row:
    times = f"{seconds(ours)} against {seconds(theirs)}"
    return Row(work, against, times, f"{theirs / ours:#.3g}".rstrip(".") + "×")


def ratio(work: str, against: str, ours: float, theirs: float) -> Row:
    """Give our time as a share of theirs."""
    return Row(work, against, f"{seconds(ours)} against {seconds(theirs)}", f"{ours / theirs:.2f}")


def token_share(work: str, against: str, ours: int, theirs: int) -> Row:
    return Row(work, against, f"{ours:,} of {theirs:,} tokens", f"{ours / theirs:.1%}")


def shares(parts: Mapping[str, float], rest: str) -> Row:
    """List the parts' shares of the time, largest first."""
    whole = {**parts, rest: 1 - sum(parts.values())}
    listed = (f"{name} {whole[name]:.0%}" for name in sorted(whole, key=lambda n: -whole[n]))
    return Row("", "", f"Profile: {', '.join(listed)}", "")


def seconds(value: float) -> str:
    return f"{value:,.0f} s" if value >= 100 else f"{value:.3g} s"


def timed(work: Callable[[], T], repeats: int = 1) -> tuple[float, T]:
    """Return the best time, and the result."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
    return min(times), result


def in_turns(*works: Callable[[], Any], rounds: int) -> list[tuple[float, Any]]:
    """Return each work's best time and its result.

    A shared machine's speed drifts, and taking turns gives every side the same chances.
    """
    laps = [[timed(work) for work in works] for _ in range(rounds)]
    return [min(its_laps, key=lambda lap: lap[0]) for its_laps in zip(*laps, strict=True)]

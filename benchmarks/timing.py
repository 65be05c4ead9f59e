"""Timing, and a row of the table."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

T = TypeVar("T")


@dataclass(frozen=True)
class Result:
    work: str
    against: str
    ours: float
    theirs: float
    target: float

    def row(self) -> str:
        ratio = self.theirs / self.ours
        target = f"{self.target:g}×" + ("" if ratio >= self.target else ", missed")
        times = f"{self.ours:.3g} s | {self.theirs:.3g} s"
        return f"| {self.work} | {self.against} | {times} | {ratio:.1f}× | {target} |"


def timed(work: Callable[[], T], repeats: int = 1) -> tuple[float, T]:
    """Return the best time, and the result."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
    return min(times), result

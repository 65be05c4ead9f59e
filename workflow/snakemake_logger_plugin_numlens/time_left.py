"""Track a run's progress, and estimate the time left."""

import time
from collections.abc import Mapping

# The guesses count as this many seconds of evidence about the machine's pace.
PRIOR = 20
FIRST_ROUND = 0.85  # of a model's job


class Progress:
    """Estimates the time left from `guesses` of each job's seconds, scaled by the pace so far."""

    def __init__(self, guesses: Mapping[int, float]) -> None:
        self._guesses, self._start = dict(guesses), time.monotonic()
        self._began: dict[int, float] = {}
        self._done: set[int] = set()
        self._furthest: dict[int, float] = {}

    def begin(self, job: int) -> None:
        self._began[job] = time.monotonic()

    def abandon(self, job: int) -> None:
        self._began.pop(job, None)

    def end(self, job: int) -> None:
        took = time.monotonic() - self._began.pop(job, self._start)
        # A job that the cache answered says nothing about the pace of those that compute.
        self._guesses[job] = min(self._guesses.get(job, 0), 3 * took)
        self._done.add(job)

    def running(self) -> list[int]:
        return list(self._began)

    def is_complete(self) -> bool:
        return self._done >= set(self._guesses)

    def seconds_left(self, shares: Mapping[int, float]) -> float:
        """Estimate the seconds left. `shares` holds each running job's fraction done."""
        # A job may go on to a second, shorter round of requests, whose share starts at 0 again.
        for job, share in shares.items():
            self._furthest[job] = max(self._furthest.get(job, 0), FIRST_ROUND * share)
        progress = self._furthest | dict.fromkeys(set(self._done), 1)
        guesses = dict(self._guesses)
        done = sum(seconds * progress.get(job, 0) for job, seconds in guesses.items())
        pace = (time.monotonic() - self._start + PRIOR) / (done + PRIOR)
        return (sum(guesses.values()) - done) * pace

    def describe(self, shares: Mapping[int, float]) -> str:
        left = duration(self.seconds_left(shares))
        return f"{len(self._done)} of {len(self._guesses)} jobs, about {left} left"

    def summary(self) -> str:
        if not self._done:
            return "Nothing to be done."
        return f"Finished {len(self._done)} job(s) in {duration(time.monotonic() - self._start)}."


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 90 * 60 else f"{seconds / 3600:.1f} h"

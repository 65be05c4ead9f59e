"""A job's progress bar."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from tqdm import tqdm

from numlens.paths import PROGRESS


class _Bar(tqdm):
    """Also writes the fraction done to a file, for the console of `numlens run`."""

    span = (0.0, 1.0)  # the part of the job that this bar covers

    def display(self, *args: Any, **options: Any) -> Any:
        start, end = self.span
        with suppress(KeyError, OSError):
            share = start + (end - start) * self.n / (self.total or 1)
            Path(os.environ[PROGRESS]).write_text(str(share))
        return super().display(*args, **options)


@contextmanager
def in_stages(total: int) -> Iterator[Callable[[int], None]]:
    """Yield a function that starts a stage of a job, given its part of the `total` work."""

    def begin(work: int) -> None:
        _Bar.span = _Bar.span[1], _Bar.span[1] + work / total

    _Bar.span = 0, 0
    try:
        yield begin
    finally:
        _Bar.span = 0, 1


def progress_bar(label: str, total: int, done: int = 0) -> Any:
    """Return a tqdm bar, which is silent without a label."""
    # Replies come in bursts, from which tqdm would predict days for a job of an hour.
    layout = "{l_bar}{bar}| {n}/{total} in {elapsed}"
    return _Bar(
        desc=label, total=total, initial=done, disable=not label, mininterval=5, bar_format=layout
    )

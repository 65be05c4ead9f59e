"""A job's progress bar."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from tqdm import tqdm

from numlens.paths import PROGRESS


class _Bar(tqdm):
    """Also leaves the share done where the console of `numlens run` looks for it."""

    def display(self, *args: Any, **options: Any) -> Any:
        with suppress(KeyError, OSError):
            Path(os.environ[PROGRESS]).write_text(str(self.n / (self.total or 1)))
        return super().display(*args, **options)


def progress_bar(label: str, total: int, done: int = 0) -> Any:
    """Return a tqdm bar, which is silent without a label."""
    # Replies come in bursts, from which tqdm would predict days for a job of an hour.
    layout = "{l_bar}{bar}| {n}/{total} in {elapsed}"
    return _Bar(
        desc=label, total=total, initial=done, disable=not label, mininterval=5, bar_format=layout
    )

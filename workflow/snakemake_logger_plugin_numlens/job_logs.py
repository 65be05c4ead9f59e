"""Read a job's warnings, cause of failure and progress, for the console."""

import os
import re
from contextlib import suppress
from pathlib import Path

CAUSE, WARNING = "numlens: ", "Warning: "  # as numlens.jobs.logs writes them
TRACEBACK = "Traceback (most recent call last):"


def share_done(log: str) -> float:
    with suppress(OSError, ValueError):
        return float(Path(f"{log}.progress").read_text())
    return 0


def warnings(log: str) -> list[str]:
    return re.findall(f"^{WARNING}.*", _text(log), re.M)


def cause(log: str) -> str | None:
    """Return why the job failed: its message for the user, or else its traceback."""
    text = _text(log)
    if f"\n{CAUSE}" in text:
        return text.rpartition(f"\n{CAUSE}")[2].strip()
    return text[text.rindex(TRACEBACK) :].strip() if TRACEBACK in text else None


def _text(log: str, last: int = 10**6) -> str:
    with suppress(OSError), Path(log).open("rb") as file:
        file.seek(max(0, file.seek(0, os.SEEK_END) - last))
        return file.read().decode(errors="replace")
    return ""

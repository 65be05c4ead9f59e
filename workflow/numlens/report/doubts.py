"""What is doubtful about a row of a table, to be shown beside its numbers."""

from typing import Any

import pandas as pd

from numlens.limits import FEW_PARSED, FEW_UNFORCED

READABLE = ["parsed", "parsed_min", "parsed_low_arm", "parsed_high_arm"]


def warning(row: Any) -> str:
    """`row` is a mapping of columns to values."""
    doubts = []
    if (parsed := min(map(_share, map(row.get, READABLE)))) < FEW_PARSED:
        doubts.append(f"only {parsed:.0%} of the answers are readable")
    if _share(row.get("agreement")) < FEW_UNFORCED:
        doubts.append(
            f"free decoding gives the same value in only {row['agreement']:.0%} of checks"
        )
    # A table of raw answers has a flag of this name.
    if isinstance(capped := row.get("capped"), float) and capped > 1 - FEW_UNFORCED:
        doubts.append(f"{capped:.0%} of the numbers ran on until they were stopped")
    return ", and ".join(doubts)


def _share(value: Any) -> float:
    return 1 if pd.isna(value) else value

"""The stated limits on what numlens accepts."""

from pathlib import Path
from typing import Any

from numlens.errors import InputError

MIN_ENTITIES = 20  # in each split of each attribute
FEW_TESTED, FEW_TRAINED = 100, 250  # entities, under which probes are cross-validated
MIN_PAIRS = 5  # in each split of a comparison, after its filters
FEW_PARSED = 0.8  # below this share of usable answers at some dose, a slope is flagged
# Numeric decoding is flagged where fewer free answers agree with it, or fewer end by themselves.
FEW_UNFORCED = 0.8
PAPERS_RANK = 5  # the PLS components that El-Shangiti et al. probe with
MAX_ROWS = 500_000
MAX_MEGABYTES = 100
TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".parquet", ".xlsx", ".jsonl", ".json")
PROMPT_ROLES = (
    "prompt",
    "messages",
    "system",
    "answer",
    "instruction",
    "context",
    "scale",
    "tolerance",
    "irrelevant",
    "distractor",
    "id",
    "unit",
    "group",
    "entity",
)
MAX_IRRELEVANT = 10  # numbers that one prompt lists
MAX_PROMPT = 400_000  # characters, of all its turns
MAX_REPLY = 200_000  # characters. A server's reply that is longer counts as cut off


def default_tolerance(truth: Any) -> Any:
    """Return how far from a table's answer is right. One that is no whole number may be rounded."""
    return 0.005 * abs(truth) * (truth % 1 != 0) + 1e-9


def check_table_file(path: Path) -> None:
    """Refuse a missing, unsupported or oversized table without opening it."""
    if not path.is_file():
        if path.is_absolute():
            raise InputError("there is no such file.")
        raise InputError(
            f"there is no such file in {Path.cwd()}. Paths start from the folder that you run in, "
            "or from `--directory` if you give one."
        )
    if path.suffix.lower() not in TABLE_SUFFIXES:
        raise InputError(f"a table must end in one of {', '.join(TABLE_SUFFIXES)}.")
    if path.stat().st_size > MAX_MEGABYTES * 10**6:
        raise InputError(f"it is over {MAX_MEGABYTES} MB, the limit for a table.")


def check_unpacked_size(size: int) -> None:
    """Refuse a compressed table that would be oversized once opened."""
    if size > 2 * MAX_MEGABYTES * 10**6:
        raise InputError(f"it unpacks to over {2 * MAX_MEGABYTES} MB, the limit for a table.")


MOST_DIGITS = 18  # of a number under numeric decoding, unless its attribute needs fewer

OWN_SPLIT = "own_split"  # a column of the facts, if their table came with its split

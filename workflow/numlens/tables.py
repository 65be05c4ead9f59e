"""How a table is declared: its keys, columns, words and LaTeX layout, all in one place.

Each experiment lists its own as `TABLES` in its tables.py. The rules, the check on writing, the
report and the list in the manual all read those. Nothing here may import pandas, so that a dry run
starts quickly.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from numlens.config import Config
from numlens.paths import PACKAGE

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Field:
    """A column of the LaTeX table, made from one or more of the CSV's."""

    columns: list[str]
    header: str = ""  # by default, that of its first column
    form: Literal["text", "number", "precise", "share", "count", "p"] = "number"
    interval: tuple[str, str] | None = None
    between: str = " → "
    line_length: int = 30


@dataclass(frozen=True)
class Layout:
    """What a table's LaTeX float shows. Its CSV has all the rest."""

    caption: str
    fields: Sequence[Field] = ()  # by default, the columns that name a row and the first measures
    groups: list[str] = field(default_factory=lambda: ["model"])  # whose values head the rows
    rows: "Callable[..., pd.DataFrame]" = lambda table: table
    also_reads: tuple[str, ...] = ()  # further tables for `rows`


def estimate(column: str, header: str = "", stem: str = "") -> Field:
    """Return a number with its interval: `low` and `high`, after any `stem`."""
    interval = (f"{stem}_low", f"{stem}_high") if stem else ("low", "high")
    return Field([column], header, interval=interval)


ATTRIBUTE, COUNT = Field(["attribute"], form="text"), Field(["n"], form="count")
BRACKETS = "Brackets are 95% intervals."


@dataclass(frozen=True)
class Table:
    """One of a study's tables/<name>.csv. Lists of columns are names with spaces between them."""

    name: str
    about: str = ""  # its line in the manual
    keys: str = ""  # the columns in which no two rows agree
    columns: str = ""  # its other main columns
    # If it is measured for one model at a time and then joined, the group that one rule writes.
    part: str | None = None
    after_verdicts: bool = False  # if so, no claim can rest on it
    wanted: Callable[[Config], bool] = lambda _: True  # whether a study makes it unasked
    text: str = ""  # columns that are read as text, beside those that `store/tables.py` lists
    headers: Mapping[str, str] = field(default_factory=dict)  # beside those in `vocabulary.py`
    words: Mapping[str, Mapping[str, str]] = field(default_factory=dict)  # for a column's values
    latex: Layout | None = None
    embedded: "Callable[[pd.DataFrame], pd.DataFrame]" = lambda rows: rows  # what its charts get
    leading: str = ""  # the columns that the report shows first
    as_cards: bool = False  # whether a phone shows each row as a card, of those columns alone
    module: str = ""  # that declares it, which `all_tables` fills in

    def check(self, rows: "pd.DataFrame") -> None:
        """Raise a ValueError if the rows lack a declared column, or repeat a key."""
        keys = self.keys.split()
        if len(rows) and (missing := [c for c in keys + self.columns.split() if c not in rows]):
            raise ValueError(f"The table {self.name} lacks the columns {', '.join(missing)}.")
        if len(rows) and keys and rows.duplicated(keys).any():
            raise ValueError(f"The table {self.name} has rows with the same {', '.join(keys)}.")


@cache
def all_tables() -> dict[str, Table]:
    """Return every declared table by name: those of any study, and then the experiments'."""
    folders = sorted(path.parent.name for path in PACKAGE.glob("experiments/*/tables.py"))
    modules = ["numlens.study.tables", *(f"numlens.experiments.{name}.tables" for name in folders)]
    return {t.name: replace(t, module=m) for m in modules for t in import_module(m).TABLES}


def declared(name: str) -> Table:
    """Return a table's declaration, or an empty one for a table that has none."""
    return all_tables().get(name) or Table(name)


def declared_at(path: Path) -> Table:
    """Return the declaration of a file, which may still have the prefix of an unfinished output."""
    return declared(path.stem.rpartition(".")[2])

"""The report's text: a section for each experiment, and the few findings that open the page."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from importlib import import_module

import pandas as pd
from msgspec import field

from numlens.report.cards import Card
from numlens.report.sentences import Tables, Writer
from numlens.settings import Settings

MOST_HEADLINES = 3  # that one experiment gives as found


class Undetermined(str):
    """A headline on something that is not shown either way. The page gives it after the others."""


def _nothing(_: Tables) -> Iterable[str]:
    return ()


@dataclass(frozen=True, kw_only=True)
class Findings:
    """How an experiment words its tables: `FINDINGS` in its findings.py.

    Each function is given one model's rows of every table.
    """

    findings: Writer = _nothing  # for its own section
    headlines: Writer = _nothing  # to open the page, unless they are `Undetermined`
    terms: Callable[[Tables], Mapping[str, str]] = lambda _: {}  # that its text uses, explained
    cards: Callable[[Tables], Iterable[Card]] = lambda _: ()  # of its worst prompts
    cautions: Writer = _nothing  # what a reader must know before any finding
    answer: Writer = _nothing  # to the question of its `Overview`
    overview: Callable[[Tables], pd.DataFrame] = lambda _: pd.DataFrame()  # that answer's rows
    across: Writer = _nothing  # on how models differ. It alone is given every model's rows
    on_verdicts: Writer = _nothing  # after the count of the verdicts
    fragile: Callable[[Tables], Mapping[str, str]] = lambda _: {}  # to what, by a claim's text
    checks: Writer = _nothing  # of the computation, for the page's provenance


class Overview(Settings, frozen=True):
    question: str
    reading: str
    headers: dict[str, str] = field(default_factory=dict)
    opens_the_page: bool = False


class Part(Settings, frozen=True):
    """An experiment's `Section`, with its figures and the module that words its tables."""

    name: str
    question: str
    figures: list[str]
    module: str | None = None
    background: str = ""
    opening: str = ""
    overview: Overview | None = None
    methods: str = ""
    main_figure: str | None = None
    answers: str | None = None
    subject: str = ""
    open_tables: dict[str, str] = field(default_factory=dict)
    tables: tuple[str, ...] = ()

    @property
    def words(self) -> Findings:
        return import_module(self.module).FINDINGS if self.module else Findings()


def headlines(part: Part, tables: Tables) -> tuple[list[str], list[str]]:
    """Return what an experiment found in one model's tables, and what it leaves undetermined."""
    lines = list(part.words.headlines(tables))
    found = [line for line in lines if not isinstance(line, Undetermined)]
    undetermined: list[str] = [line for line in lines if isinstance(line, Undetermined)]
    return found[:MOST_HEADLINES], undetermined

"""The report's text: a section for each experiment, and the few findings that open the page."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from importlib import import_module
from itertools import chain, zip_longest

import pandas as pd
from msgspec import field

from numlens.report.sentences import Tables, Writer, of_model
from numlens.settings import Settings

MOST_HEADLINES = 6


def _nothing(_: Tables) -> Iterable[str]:
    return ()


@dataclass(frozen=True, kw_only=True)
class Findings:
    """How an experiment words its tables: `FINDINGS` in its findings.py.

    Each function is given one model's rows of every table.
    """

    findings: Writer = _nothing  # for its own section
    headlines: Writer = _nothing  # to open the page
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
    worst: str | None = None
    subject: str = ""
    open_tables: dict[str, str] = field(default_factory=dict)
    tables: tuple[str, ...] = ()

    @property
    def words(self) -> Findings:
        return import_module(self.module).FINDINGS if self.module else Findings()


def headlines(parts: Sequence[Part], tables: Tables, model: str) -> list[str]:
    """Each experiment gets one before any gets a second, and they stay in the page's order."""
    by_part = [worded(part.words.headlines(of_model(tables, model))) for part in parts]
    count = max(MOST_HEADLINES, sum(map(bool, by_part)))
    chosen = list(_in_turn(by_part))[:count]
    return [line for line in chain.from_iterable(by_part) if line in chosen]


def worded(sentences: Iterable[str]) -> list[str]:
    return [sentence.replace("_", " ") for sentence in sentences]


def _in_turn(lists: Iterable[list[str]]) -> Iterator[str]:
    return filter(None, chain.from_iterable(zip_longest(*lists)))

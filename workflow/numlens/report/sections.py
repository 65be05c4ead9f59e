"""The report's text: a section for each experiment, and the few findings that open the page."""

from collections.abc import Iterable, Iterator, Sequence
from importlib import import_module
from itertools import chain, zip_longest

import pandas as pd

from numlens.report.sentences import Tables, Writer, of_model
from numlens.settings import Settings

MOST_HEADLINES = 6


class Overview(Settings, frozen=True):
    question: str
    reading: str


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
    tables: tuple[str, ...] = ()

    def writer(self, name: str) -> Writer:
        return getattr(self.module and import_module(self.module), name, lambda _: ())

    def sentences(self, name: str, tables: Tables, model: str) -> list[str]:
        return worded(self.writer(name)(of_model(tables, model)))

    def overview_rows(self, tables: Tables, model: str) -> pd.DataFrame:
        return import_module(self.module or "").overview(of_model(tables, model))


def headlines(parts: Sequence[Part], tables: Tables, model: str) -> list[str]:
    """Each experiment gets one before any gets a second, and they stay in the page's order."""
    by_part = [part.sentences("headlines", tables, model) for part in parts]
    count = max(MOST_HEADLINES, sum(map(bool, by_part)))
    chosen = list(_in_turn(by_part))[:count]
    return [line for line in chain.from_iterable(by_part) if line in chosen]


def worded(sentences: Iterable[str]) -> list[str]:
    return [sentence.replace("_", " ") for sentence in sentences]


def _in_turn(lists: Iterable[list[str]]) -> Iterator[str]:
    return filter(None, chain.from_iterable(zip_longest(*lists)))

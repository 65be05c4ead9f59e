"""What an experiment declares, for the schema, the plan and the report to read."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple

from numlens.config import Config
from numlens.settings import Settings


@dataclass(frozen=True)
class Measures:
    """How the tables of one `part` are measured, if not simply once for each model."""

    # The prompt settings, if each has tables of its own.
    settings: Callable[[Config], Iterable[str]] | None = None
    requires_activations: bool = False  # if so, the study's served models are left out of them


@dataclass(frozen=True)
class Chart:
    """An interactive view of a figure's first table, for the model that the reader has chosen."""

    kind: Literal["lines", "points", "heatmap"]
    x: str
    y: str | tuple[str, ...]  # lines can have several, each with its own `_low` and `_high`
    hue: str | None = None  # a column of names for lines, and otherwise of values
    # The reader's menus, each with the columns that it fixes.
    choose: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    hover: tuple[str, ...] = ()


@dataclass(frozen=True)
class Overview:
    """A few rows that answer a question. findings.py has the `overview`, and any `answer`."""

    question: str
    reading: str  # how to read the rows
    headers: Mapping[str, str] = field(default_factory=dict)
    opens_the_page: bool = False  # and not its own section


@dataclass(frozen=True)
class Section:
    """An experiment's part of the report, for a reader who has not seen the manual."""

    question: str
    background: str = ""  # its terms, in plain words
    methods: str = ""  # for a paper: a Jinja template, which is given `config` and `tables`
    main_figure: str | None = None  # to stand beside its headlines
    answers: str | None = None  # its table of raw answers
    open_tables: Mapping[str, str] = field(default_factory=dict)  # shown unfolded, by heading
    tables: tuple[str, ...] = ()  # others to show, beside those of its figures
    opening: str = ""  # the one term that its headlines need
    overview: Overview | None = None
    subject: Callable[[Config], str] = lambda _: ""  # what it adds to the page's first sentence


@dataclass(frozen=True)
class Figure:
    """`draw`, in the experiment's `figures/<name>.py`, is called with the tables and options."""

    title: str
    reading: str  # how to read it, for the report
    tables: tuple[str, ...] = ()  # by default, the one of the figure's name
    options: Callable[[Config], Mapping[str, object]] = lambda _: {}
    module: str | None = None  # if not the figure's name
    charts: tuple[Chart, ...] = ()


class Work(NamedTuple):
    """Some requests of a job, from which `study/costs.py` estimates its time."""

    requests: int
    tokens_each: float  # beyond those shared with other requests, the answer's included
    shared_tokens: float = 0  # in each prompt, which a local model computes once
    steps: int = 0  # of decoding, until the longest reply has ended


@dataclass(frozen=True)
class ModelJob:
    """A rule that loads a model. Before a run, GPUs and disk are checked for it."""

    # Its folders under activations/<model>/.
    states: Callable[[Config], Iterable[str]] = lambda _: ()
    # The most prompts in one such folder, given the number of facts.
    prompts: Callable[[Config, int], int] | None = None
    # Its requests and their tokens, for the plan, the time left and a cluster's time limit.
    work: Callable[[Config], Iterable[Work]] = lambda _: ()
    # The wildcards of the jobs that do this work, if the rule's other jobs are small.
    main: Mapping[str, str] = field(default_factory=dict)
    # Whether it makes weights in place of replies. Then it has no shards.
    makes_weights: bool = False
    has_shards: bool = True


@dataclass(frozen=True, kw_only=True)
class Experiment:
    """A folder's spec.py holds one as EXPERIMENT. Its tables are in tables.py beside it."""

    settings: type[Settings] | None = None
    section: str | None = None  # their key in the config, if not the folder's name
    problems: Callable[[Config], Iterable[str]] = lambda _: ()  # that the schema cannot see
    runs_with: str | None = None  # the entry in `experiments` that selects it, if not its own
    needed: Callable[[Config], bool] | None = None  # what selects it, if `experiments` does not
    # Whether it needs a `WhiteBoxModel`, and so refuses a served one.
    requires_activations: Callable[[Config], bool] = lambda _: True
    white_box_work: str = ""  # what that refusal names, if not the whole experiment
    uses_facts: Callable[[Config], bool] = lambda _: True
    # Files under the study's folder whose making checks the user's input, before any download.
    checked_first: tuple[str, ...] = ()
    # The user's files that it reads, beside those of `data`.
    own_files: Callable[[Config], Iterable[Path]] = lambda _: ()
    # Entries of `model_catalog` that its jobs ask, beside the study's own models.
    further_models: Callable[[Config], Iterable[str]] = lambda _: ()
    model_jobs: Mapping[str, ModelJob] = field(default_factory=dict)  # by rule
    # The cost of each long rule of statistics, from the config and the model's layers and width.
    # It is in float64 operations, with copies, sorts and Python counted as those that take as long.
    operations: Mapping[str, Callable[[Config, int, int], float]] = field(default_factory=dict)
    measures: Mapping[str, Measures] = field(default_factory=dict)  # by part
    # Further outputs under the study's folder, each with {model} in its path.
    products: Callable[[Config], Iterable[str]] = lambda _: ()
    figures: Mapping[str, Figure] = field(default_factory=dict)
    # Whether claims.py holds `claims(evidence)`. The report's sentences go in findings.py, if any.
    claims: bool = False
    # Files of bootstrap draws under measures/<model>/ that its claims read, each with its setting.
    resamples: Callable[[Config, str], Mapping[str, str]] = lambda config, model: {}
    # Columns whose means the report sets side by side across models, as {words: (table, column)}.
    across_models: Mapping[str, tuple[str, str]] = field(default_factory=dict)
    report: Section | None = None
    order: int = 100  # in the report

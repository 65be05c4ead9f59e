"""The settings that all experiments share. config/config.yaml explains each one."""

import re
from collections.abc import Iterable
from typing import Annotated, Any, Literal, TypeVar

import msgspec
from msgspec import Meta, field

from numlens.limits import MIN_ENTITIES
from numlens.settings import (
    SOME,
    UNIQUE,
    Attributes,
    Count,
    Name,
    Selection,
    Settings,
    Text,
    Whole,
    entry_of,
    matching,
    other_than,
)
from numlens.units import standard_unit

Section = TypeVar("Section", bound=Settings)
AXES = ("latitude", "longitude")

Item = Annotated[str, matching(r"^Q[1-9][0-9]*\Z", "an item id such as Q5")]
Property = Annotated[str, matching(r"^P[1-9][0-9]*\Z", "a property id such as P569")]
Language = Annotated[
    str, matching(r"^[a-z]{2,3}(-[a-zA-Z0-9]+)*\Z", "a language code such as en or zh-hans")
]
OnTwo = Annotated[
    str, matching(r"(?s)(?=.*\{first\})(?=.*\{second\})", "a text that holds {first} and {second}")
]
Question = Annotated[str, matching(r"\{entity\}", "a question that holds {entity}")]
WithNumber = Annotated[str, matching(r"\{number\}", "a text that holds {number}")]
CALL = "python:"  # begins the endpoint of a model that is a function
_SECRET_QUERY = r"(?!.*[?&][^=&]*(?i:key|token|secret|sig|pass|code|auth|cred)[^=&]*=)"
ENDPOINT = rf"^({_SECRET_QUERY}https?://[^\s/@?#]+([/?][^\s#]*)?|{CALL}\w+(\.\w+)*:\w+)\Z"
Endpoint = Annotated[
    str,
    matching(
        ENDPOINT, f"an http or https URL with no key or password in it, or {CALL}MODULE:FUNCTION"
    ),
]
ModelName = Annotated[str, entry_of("model_catalog")]
SplitSize = Annotated[int, Meta(ge=MIN_ENTITIES)]
Column = Annotated[Name, other_than("name", "id", since="taken by a table's own column")]


class Sizes(Settings, frozen=True):
    train: SplitSize = 1000
    dev: SplitSize = 1000
    test: SplitSize = 1000


class Data(Settings, frozen=True):
    fit: Text = "corpus"
    test: Text = "wikidata"
    sizes: Sizes = Sizes()
    decimal: Literal[".", ","] | None = None
    columns: dict[str, Text] = field(default_factory=dict)
    missing: tuple[str | float, ...] = ()
    real: tuple[float, ...] = ()
    covariates: Annotated[tuple[Text, ...], UNIQUE] = ()


class Corpus(Settings, frozen=True):
    location: Text


class Wikidata(Settings, frozen=True):
    endpoint: Annotated[str, matching(r"^https?://\S+\Z", "an http or https URL")]
    contact: Annotated[str, matching(r"^[ -~]*\Z", "one line of ASCII")] | None = None
    language: Language = "en"
    min_sitelinks: Annotated[int, Meta(ge=0, le=1000)] = 15
    snapshot: Name = "first"
    timeout: Count = 75
    retries: Annotated[int, Meta(ge=0, le=20)] = 5


class Storage(Settings, frozen=True):
    dtype: Literal["auto", "float32", "float16"] = "auto"


class Cache(Settings, frozen=True):
    limit_gb: Annotated[float, Meta(ge=0)] = 50


class Answers(Settings, frozen=True):
    decoding: Literal["numeric", "free"] = "numeric"
    checked: Whole = 32


class Statistics(Settings, frozen=True):
    bootstrap: Annotated[int, Meta(ge=100, le=100_000)] = 1000
    permutations: Annotated[int, Meta(ge=19, le=100_000)] = 1999
    shuffles: Annotated[int, Meta(ge=19, le=1000)] = 39


class Figures(Settings, frozen=True):
    paper: bool = False
    style: dict[str, Any] = field(default_factory=dict)  # Matplotlib checks its own settings


class Model(Settings, frozen=True):
    source: Text
    revision: Text = "main"
    dtype: Literal["auto", "float32", "bfloat16", "float16"] = "auto"
    chat: bool | None = None
    untrained: bool = False
    gpus: Whole = 0
    device: Literal["auto", "cpu"] = "auto"
    offload_above_mb: Count | None = None
    mem_mb: Count = 16000
    runtime: Count | None = None
    adapter: Text | None = None
    adapter_revision: Text = "main"
    shards: Annotated[int, Meta(ge=1, le=1000)] = 1
    family: Name | None = None
    step: Whole | None = None
    label: Text | None = None
    endpoint: Endpoint | None = None
    concurrency: Annotated[int, Meta(ge=1, le=256)] = 8
    request: dict[str, Any] = field(default_factory=dict)

    def __hash__(self) -> int:
        return hash(self.source)  # `request` has no hash


class YesNoQuestion(Settings, frozen=True):
    question: OnTwo
    yes_if_first_is: Literal["smaller", "larger"]


class Completion(Settings, frozen=True):
    """The start of a sentence, and its next word if the second value is smaller or larger."""

    text: OnTwo
    smaller: Text
    larger: Text


class AskedBothWays(YesNoQuestion, frozen=True):
    opposite: YesNoQuestion | None = None


class Comparing(AskedBothWays, frozen=True):
    completion: Completion | None = None
    authors: AskedBothWays | None = None  # a paper's own words, with their own instruction


class AnswerFormat(Settings, frozen=True):
    """The arguments of `parse_answer` for one attribute."""

    unit: str | None = None
    axis: str | None = None


class Attribute(Settings, frozen=True, rename={"class_": "class"}):
    class_: Text
    question: Question
    unit: str | None = None
    wikidata: Property | None = None
    kind: Literal["date", "quantity", "latitude", "longitude"] | None = None
    wikidata_unit: Item | None = None
    comparison: Comparing | None = None
    column: Text | None = None
    label: Text | None = None
    paraphrases: tuple[Question, ...] = ()

    def __post_init__(self) -> None:
        msgspec.structs.force_setattr(self, "unit", standard_unit(self.unit))

    def worded(self, wording: int) -> "Attribute":
        if not 0 < wording <= len(self.paraphrases):
            return self
        return msgspec.structs.replace(self, question=self.paraphrases[wording - 1])


class Distractor(Settings, frozen=True):
    """A text that holds an irrelevant number, or several of which each prompt gets one."""

    text: WithNumber | Annotated[tuple[WithNumber, ...], SOME]
    blank: Text = "unknown"  # stands for the number in the control
    # Before or after the question, at the start of its turn, or as earlier turns.
    place: Literal["before", "after", "start", "turns"] = "before"

    @property
    def texts(self) -> tuple[str, ...]:
        return (self.text,) if isinstance(self.text, str) else self.text


class Members(Settings, frozen=True):
    """What the crawl takes a class to be."""

    wikidata: Item | None = None
    subclasses: bool = False
    coordinates: Property | None = None
    exclude: tuple[Item, ...] = ()
    unless: tuple[Item, ...] = ()


class Config(Settings, frozen=True, kw_only=True):
    """A whole config is a subclass, with a further field for each experiment's section."""

    study: Name = "paper"
    seed: Whole = 0
    wording: Whole = 0
    sweep: dict[str, Annotated[tuple[Any, ...], SOME, UNIQUE]] = field(default_factory=dict)
    models: Annotated[tuple[ModelName, ...], SOME, UNIQUE]
    attributes: Annotated[Attributes, SOME]
    experiments: Selection
    data: Data = field(default_factory=Data)
    corpus: Corpus
    wikidata: Wikidata
    activations: Storage = Storage()
    cache: Cache = Cache()
    answers: Answers = Answers()
    statistics: Statistics = Statistics()
    figures: Figures = field(default_factory=Figures)
    model_catalog: dict[Name, Model]
    attribute_catalog: dict[Column, Attribute]
    class_catalog: dict[str, Members]
    distractor_catalog: dict[Name, Distractor] = field(default_factory=dict)

    def section(self, kind: type[Section]) -> Section:
        """Return an experiment's own settings."""
        return next(value for value in msgspec.structs.astuple(self) if isinstance(value, kind))

    def selected(self, names: Iterable[str] | None = None) -> dict[str, Attribute]:
        """Return the study's attributes, or those among `names`, in its wording."""
        names = self.attributes if names is None else names
        entries = {name: self.attribute_catalog[name] for name in names if name in self.attributes}
        return {name: entry.worded(self.wording) for name, entry in entries.items()}

    def local_models(self) -> list[str]:
        """Return those whose activations can be read, as no server runs them."""
        return [name for name in self.models if not self.model_catalog[name].endpoint]

    def families(self) -> dict[str, str]:
        """Return each trained model's `family`, which by default is its name less its size."""

        def unsized(name: str) -> str:
            return "-".join(
                p for p in name.lower().split("-") if not re.fullmatch(r"[\d.]+[bm]", p)
            )

        entries = {name: self.model_catalog[name] for name in self.models}
        return {name: e.family or unsized(name) for name, e in entries.items() if not e.untrained}

    def most_facts(self) -> int:
        """Return how many facts in use an attribute can have."""
        return sum(msgspec.structs.astuple(self.data.sizes))

    def classes(self, names: Iterable[str] | None = None) -> dict[str, str]:
        return {name: entry.class_ for name, entry in self.selected(names).items()}

    def questions(self, names: Iterable[str] | None = None) -> dict[str, str]:
        return {name: entry.question for name, entry in self.selected(names).items()}

    def units(self) -> dict[str, str | None]:
        return {name: entry.unit for name, entry in self.selected().items()}

    def formats(self, names: Iterable[str] | None = None) -> dict[str, AnswerFormat]:
        return {name: AnswerFormat(a.unit, a.kind) for name, a in self.selected(names).items()}

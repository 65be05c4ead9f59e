"""The disentangling experiment's settings, figures, model jobs and claims."""

from collections.abc import Iterator
from typing import Annotated, Literal

from msgspec import Meta, field

from numlens.config import AnswerFormat, Answers, Completion, Config, Question
from numlens.experiments.declaration import Experiment, Figure, ModelJob, Section, Work
from numlens.limits import MIN_ENTITIES
from numlens.settings import Attributes, Settings, Several

UNEDITED = "unedited"
# What is asked beside the seen and the new wordings.
CARRY_OVER, OTHER_ENTITY, COMPARISON = CONTROLS = "carry_over", "other_entity", "comparison"
USES = {
    "birth_year": "In what year did {entity} first go to school?",
    "death_year": "In what year was {entity} buried?",
    "area": "How much land lies inside the borders of {entity}?",
    "population": "How many households are there in {entity}?",
}
PARTNERS = 3  # with whom each entity is compared
TRIAL_TOKENS = 18


class Sample(Settings, frozen=True):
    """The most entities of a class that each step uses."""

    fit_entities: Annotated[int, Meta(ge=MIN_ENTITIES)] = 600
    dev_entities: Several = 200
    entities: Several = 120
    control_entities: Several = 40
    judged_on: Literal["test", "dev"] = "test"


class Disentangling(Sample, frozen=True):
    attributes: Attributes | None = None
    uses: dict[str, Question] = field(default_factory=USES.copy)


class Asked(Settings, frozen=True):
    """How one attribute is asked about."""

    class_: str
    label: str
    questions: tuple[str, ...]  # the study's own first
    format: AnswerFormat
    use: str | None
    completion: Completion | None = None  # a sentence that compares two entities by it


class Design(Sample, frozen=True, kw_only=True):
    """The settings, with what they need of the rest of the study."""

    sources: tuple[str, ...]
    attributes: dict[str, Asked]
    answers: Answers
    seed: int

    def of_class(self, source: str) -> tuple[str, ...]:
        """Return the attributes of the source's class, itself among them."""
        of_source = self.attributes[source].class_
        return tuple(name for name, asked in self.attributes.items() if asked.class_ == of_source)

    @property
    def classes(self) -> list[tuple[str, ...]]:
        """The attributes of each class that has a source."""
        return list(dict.fromkeys(map(self.of_class, self.sources)))

    @property
    def formats(self) -> dict[str, AnswerFormat]:
        return {name: asked.format for name, asked in self.attributes.items()}


def design(config: Config) -> Design:
    settings, formats = config.section(Disentangling), config.formats()
    attributes = {
        name: Asked(
            class_=entry.class_,
            label=entry.label or name.replace("_", " "),
            questions=tuple(dict.fromkeys([entry.question, *entry.paraphrases])),
            format=formats[name],
            use=settings.uses.get(name),
            completion=entry.comparison.completion if entry.comparison else None,
        )
        for name, entry in config.selected().items()
    }
    classes = list(config.classes().values())
    with_others = [
        name for name, of_class in config.classes().items() if classes.count(of_class) > 1
    ]
    return Design(
        **{name: getattr(settings, name) for name in Sample.__struct_fields__},
        sources=tuple(config.selected(settings.attributes or with_others)),
        attributes=attributes,
        answers=config.answers,
        seed=config.seed,
    )


def problems(config: Config) -> Iterator[str]:
    plan = design(config)
    if not plan.sources:
        yield "Disentangling needs two of `attributes` in one class: one to set, and one to hold."
    for source in plan.sources:
        if len(plan.of_class(source)) < 2:
            yield (
                f"`disentangling.attributes`: {source} has nothing to be held beside it. Add "
                "another attribute of its class to `attributes`."
            )


def _counts(config: Config) -> tuple[Design, int, int, int]:
    plan, sizes = design(config), config.data.sizes
    train, dev = min(plan.fit_entities, sizes.train), min(plan.dev_entities, sizes.dev)
    return plan, train, dev, min(plan.entities, sizes.test)


def _fitting(config: Config) -> Iterator[Work]:
    plan, train, _, _ = _counts(config)
    return (Work(train * len(names), TRIAL_TOKENS) for names in plan.classes)


def _responding(config: Config) -> Iterator[Work]:
    plan, _, dev, test = _counts(config)
    return (Work(2 * (dev // 2 + test) * len(names) ** 2, TRIAL_TOKENS) for names in plan.classes)


def _guessing(config: Config) -> Iterator[Work]:
    plan, _, dev, _ = _counts(config)
    return (Work(2 * dev * len(plan.of_class(source)), TRIAL_TOKENS) for source in plan.sources)


def _calibrating(config: Config) -> Iterator[Work]:
    plan, _, dev, _ = _counts(config)
    yield Work(2 * (dev + min(dev, plan.control_entities)) * len(plan.sources), TRIAL_TOKENS)


def _testing(config: Config) -> Iterator[Work]:
    plan, _, _, test = _counts(config)
    few = min(test, plan.control_entities)
    for source in plan.sources:
        yield Work((3 * test + 4 * few) * len(plan.of_class(source)) + 9 * few, TRIAL_TOKENS)


EXPERIMENT = Experiment(
    order=4,
    settings=Disentangling,
    problems=problems,
    checked_first=("prompts/disentangling.parquet",),
    model_jobs={
        "capture_for_patterns": ModelJob(
            lambda _: ["disentangling"],
            lambda config, _: 2 * _counts(config)[1] * len(design(config).classes),
            _fitting,
        ),
        "try_patterns": ModelJob(work=_responding),
        "try_guesses": ModelJob(work=_guessing),
        "calibrate_editors": ModelJob(work=_calibrating),
        "try_editors": ModelJob(work=_testing),
    },
    claims=True,
    resamples=lambda *_: {"response_resamples": "", "disentangling_resamples": ""},
    report=Section(
        "Are the attributes stored apart, and can one be set while the others stay?",
        background="A pattern is the way in which the hidden states at a name move with the "
        "model's own answer for one attribute, while its other answers stay. If attributes are "
        "stored apart, adding each pattern moves its own answer most. If they share one feature, "
        "every pattern moves them alike. An editor mixes the patterns to set one attribute to a "
        "requested value: a slope of 1 follows the request, and 0 ignores it.",
        methods="We regressed the states at up to {{ config.disentangling.fit_entities }} names "
        "on the model's own answers, at every layer, and held the names of up to {{ "
        "config.disentangling.entities }} other entities at their states plus or minus each "
        "pattern. Editors invert that response matrix, were calibrated on dev, and were scored "
        "in new wordings.",
        main_figure="responses",
        opening="A pattern is how the states at a name move with one of the model's answers.",
        tables=("disentangling", "disentangling_controls"),
    ),
    figures={
        "responses": Figure(
            "The response matrix",
            "A row is the pattern that is added, and a column the attribute that is asked about. "
            "Attributes that are stored apart make the diagonal stand out. One shared feature "
            "makes the rows alike.",
        ),
        "disentangling": Figure(
            "Answered against requested",
            "Each row sets one attribute, on new entities and in new wordings. Its own answers "
            "should climb along the diagonal, and the others should stay flat. A step is 50 years, "
            "or a factor of ten for a size, or less where the values vary little. The PLS editor "
            "uses the attribute's first component alone, as steering does.",
            tables=("disentangling_changes",),
        ),
    },
)

"""The disentangling experiment's settings, figures, model jobs and claims."""

from collections.abc import Iterator
from typing import Annotated, Literal

from msgspec import Meta, field

from numlens.config import AnswerFormat, Answers, Completion, Config, Question
from numlens.experiments.declaration import Experiment, Figure, ModelJob, Section, Work
from numlens.settings import SOME, UNIQUE, Attributes, Count, Settings, Several

Depths = Annotated[tuple[Annotated[float, Meta(ge=0, lt=1)], ...], SOME, UNIQUE]

METHODS = ("learned", "subspace", "pls")
OUTSIDE = "outside"  # `learned`, trained at the token before the name
UNEDITED = "unedited"
# What is asked beside the seen and the new wordings.
CARRY_OVER, OTHER_ENTITY = "carry_over", "other_entity"
USES = {
    "birth_year": "In what year did {entity} first go to school?",
    "death_year": "In what year was {entity} buried?",
    "area": "How much land lies inside the borders of {entity}?",
    "population": "How many households are there in {entity}?",
}
REQUESTS = 4  # values for each entity
PARTNERS = 3  # with whom each is compared


class Recipe(Settings, frozen=True):
    depths: Depths = (0.2, 0.34)
    ranks: Annotated[tuple[Count, ...], SOME, UNIQUE] = (64,)
    trial_steps: Count = 20
    steps: Count = 300
    subspace_steps: Count = 100
    batch: Count = 6
    learning_rate: Annotated[float, Meta(gt=0, le=1)] = 0.01
    hold_weight: Annotated[float, Meta(gt=0)] = 4

    @property
    def most_steps(self) -> int:
        return max(self.trial_steps, self.steps, self.subspace_steps)

    @property
    def all_steps(self) -> int:
        """Those of one attribute: two methods' trials and training, and the control's training."""
        candidates = len(self.depths) * len(self.ranks)
        trials = 2 * candidates * self.trial_steps if candidates > 1 else 0
        return trials + 2 * self.steps + self.subspace_steps


class Disentangling(Settings, frozen=True):
    attributes: Attributes | None = None
    entities: Several = 60
    judged_on: Literal["test", "dev"] = "test"
    uses: dict[str, Question] = field(default_factory=USES.copy)
    training: Recipe = Recipe()


class Asked(Settings, frozen=True):
    """How one attribute is asked about."""

    class_: str
    label: str
    questions: tuple[str, ...]  # the study's own first
    format: AnswerFormat
    use: str | None
    completion: Completion | None = None  # a sentence that compares two entities by it


class Design(Settings, frozen=True):
    """What the prompts are written from."""

    sources: tuple[str, ...]
    attributes: dict[str, Asked]
    answers: Answers
    seed: int

    def held(self, source: str) -> list[str]:
        """Return the other attributes of the source's class."""
        of_class = self.attributes[source].class_
        return [
            a for a, asked in self.attributes.items() if asked.class_ == of_class and a != source
        ]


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
    sources = tuple(config.selected(settings.attributes or with_others))
    return Design(sources, attributes, config.answers, config.seed)


def problems(config: Config) -> Iterator[str]:
    plan = design(config)
    if not plan.sources:
        yield "Disentangling needs two of `attributes` in one class: one to set, and one to hold."
    for source in plan.sources:
        if not plan.held(source):
            yield (
                f"`disentangling.attributes`: {source} has nothing to be held beside it. Add "
                "another attribute of its class to `attributes`."
            )
    for name in config.models:
        if config.model_catalog[name].offload_above_mb:
            yield f"{name} is offloaded, so no edit can be trained on it."


def _training(config: Config) -> Iterator[Work]:
    """Count two passes for each token, forward and backward."""
    plan, recipe = design(config), config.section(Disentangling).training
    for source in plan.sources:
        yield Work(recipe.all_steps * recipe.batch * (1 + len(plan.held(source))), 2 * 22)


def _testing(config: Config) -> Iterator[Work]:
    plan, entities = design(config), config.section(Disentangling).entities
    for source in plan.sources:
        prompts = 3 * len(METHODS) * (1 + len(plan.held(source))) + 6
        yield Work(entities * REQUESTS * prompts, 16)
        if plan.attributes[source].completion:  # unedited, and under a low and a high request
            yield Work(entities * PARTNERS * (1 + 2 * len(METHODS)), 4)


EXPERIMENT = Experiment(
    order=5,
    settings=Disentangling,
    problems=problems,
    checked_first=("prompts/disentangling_examples.parquet",),
    model_jobs={
        "train_editors": ModelJob(work=_training, makes_weights=True),
        "try_editors": ModelJob(work=_testing),
    },
    claims=True,
    resamples=lambda *_: {"disentangling_resamples": ""},
    report=Section(
        "Can one attribute be set to a chosen value, while the others stay?",
        background="An editor changes the hidden state at a name, so that the model answers a "
        "requested value for one attribute and its usual answers for the others. The learned "
        "editor may write anything. The subspace editor may only move the state to where real "
        "entities of that value lie, so it shows whether the attribute is stored apart. A slope "
        "of 1 follows the request, and 0 ignores it.",
        methods="We trained edits of the last token of a name (cf. Huang et al., 2024) for {{ "
        "config.disentangling.training.steps }} steps, so that one attribute's questions get a "
        "requested value and all others keep the unedited model's answers. Layer and rank were "
        "chosen on dev, and slopes measured on up to {{ config.disentangling.entities }} other "
        "entities, in wordings that played no part in training.",
        main_figure="disentangling",
        tables=("disentangling", "disentangling_controls", "disentangling_choices"),
    ),
    figures={
        "disentangling": Figure(
            "Answered against requested",
            "Each row sets one attribute, on new entities and in new wordings. Its own answers "
            "should climb along the diagonal, and those of the attributes that are held should "
            "stay flat. Both axes are quantiles: 0 is the smallest training value, and 1 the "
            "largest.",
            tables=("disentangling_curves",),
        ),
    },
)

"""The steering experiment's settings, figures, model jobs and claims."""

from collections.abc import Iterator

from numlens.config import AnswerFormat, Answers, Config
from numlens.experiments.declaration import (
    Chart,
    Experiment,
    Figure,
    ModelJob,
    Section,
    Work,
)
from numlens.experiments.probing.spec import Probing
from numlens.settings import Attributes, Count, Doses, Settings, Several


class Sweeping(Settings, frozen=True):
    entities: Several = 200
    dev_entities: Several = 200
    layers: Count = 16
    doses: Doses = (-3, -2, -1, 1, 2, 3)
    controls: Count = 19
    controls_on_all_targets: bool = True
    max_new_tokens: Count = 16


class Steering(Sweeping, frozen=True):
    attributes: Attributes | None = None


class Design(Sweeping, frozen=True, kw_only=True):
    """The settings, with what they need of the rest of the study."""

    classes: dict[str, str]
    questions: dict[str, str]
    formats: dict[str, AnswerFormat]
    transform: str
    seed: int
    answers: Answers = Answers()


def steered(config: Config) -> list[str]:
    return list(config.selected(config.section(Steering).attributes or ()) or config.attributes)


def design(config: Config) -> Design:
    settings, names = config.section(Steering), steered(config)
    return Design(
        **{name: getattr(settings, name) for name in Sweeping.__struct_fields__},
        classes=config.classes(names),
        questions=config.questions(names),
        formats=config.formats(names),
        transform=config.section(Probing).transform,
        seed=config.seed,
        answers=config.answers,
    )


TRIAL_TOKENS = 15


def _dev_work(config: Config) -> Iterator[Work]:
    settings = config.section(Steering)
    entities = min(settings.dev_entities, config.data.sizes.dev)
    yield Work(len(steered(config)) * entities * (2 * settings.layers + 1), TRIAL_TOKENS)


def _test_work(config: Config) -> Iterator[Work]:
    settings, classes = config.section(Steering), list(config.classes(steered(config)).values())
    entities, pairs = (
        min(settings.entities, config.data.sizes.test),
        sum(map(classes.count, classes)),
    )
    doses = 1 + len(settings.doses)
    controls = settings.controls * (pairs if settings.controls_on_all_targets else len(classes))
    yield Work(entities * (pairs * doses + controls), TRIAL_TOKENS)


EXPERIMENT = Experiment(
    order=7,
    settings=Steering,
    model_jobs={
        "capture_names": ModelJob(
            lambda _: ["steering"],
            lambda config, facts: facts * len(steered(config)) // len(config.attributes),
            lambda config: [Work(config.data.sizes.train * len(steered(config)), 4)],
        ),
        "try_steering_layers": ModelJob(work=_dev_work),
        "steer": ModelJob(work=_test_work),
    },
    claims=True,
    report=Section(
        "Does moving the hidden state along an attribute's direction change the answer?",
        background="A probe shows that a value can be read, but not that the model uses it. "
        "Steering adds a direction to the state at a name: the first PLS component, along which "
        "the states vary most with the attribute. It is not the probe's own, which mixes many. "
        "It is added in doses of one "
        "standard deviation (SD), and then asks for the value. Any edit can disturb a "
        "model, so the direction has to beat control directions that carry no value.",
        methods="For steering, we added an attribute's first partial least squares direction at "
        "the last token of up to {{ config.steering.entities }} names (Heinzerling and "
        "Inui, 2024), in doses of {{ config.steering.doses | listed }} standard "
        "deviations at a layer chosen on dev, and compared the slope of the answers "
        "with those of {{ config.steering.controls }} control directions.",
        main_figure="steering_doses",
    ),
    figures={
        "steering": Figure(
            "Steering",
            "A row is the direction added at the name's last token, and a column is the attribute "
            "asked about. A slope counts only if it is over the bar that the controls set.",
        ),
        "steering_doses": Figure(
            "Dose and response",
            "The mean change from the unedited answer, with 95% bands. A direction that the "
            "model uses gives a rising curve for its own attribute, outside the grey wedge, "
            "which is the slope that the controls set as its bar.",
            tables=("steering_doses", "steering"),
            charts=(
                Chart(
                    "lines",
                    "dose",
                    "change",
                    "target",
                    choose={"steered": ("source",), "direction": ("direction",)},
                    hover=("median_answer", "parsed"),
                ),
            ),
        ),
    },
)

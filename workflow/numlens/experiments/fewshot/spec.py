"""The few-shot experiment's settings, figures, model jobs and claims."""

from collections.abc import Iterator
from typing import Annotated, Literal

from msgspec import Meta, field

from numlens.config import AXES, AnswerFormat, Answers, Config
from numlens.experiments.declaration import (
    Chart,
    Experiment,
    Figure,
    Measures,
    ModelJob,
    Section,
    Work,
)
from numlens.experiments.probing import spec as probing
from numlens.settings import UNIQUE, Attributes, Count, Pairs, Settings, Several


class Styling(Settings, frozen=True):
    layout: Literal["lines", "compact"] = "lines"
    order: Literal["random", "ascending"] = "random"
    diversity: Literal["narrow", "wide"] = "narrow"


class Pull(Settings, frozen=True):
    shots: Count = 8
    questions_per_context: Count = 1
    cross: Pairs = (("population", "area"), ("area", "population"), ("birth_year", "elevation"))


class Ablation(Settings, frozen=True):
    run: bool = True
    questions: Several = 250


class FewShots(Settings, frozen=True):
    attributes: Attributes | None = None
    questions: Several = 1000
    shots: Annotated[tuple[Annotated[int, Meta(ge=0, le=256)], ...], UNIQUE] = (0, 1, 2, 4, 8)
    style: Styling = Styling()
    window: Count = 16
    max_new_tokens: Count = 16
    pull: Pull = Pull()
    ablation: Ablation = Ablation()


class Design(Settings, frozen=True):
    """All that decides the prompts, but their style."""

    attributes: list[str]
    questions: dict[str, str]
    count: int
    shots: list[int]
    window: int
    seed: int
    formats: dict[str, AnswerFormat] = field(default_factory=dict)
    answers: Answers = Answers()


def asked(config: Config) -> list[str]:
    """Return those listed if any is selected, else all but coordinates, as in the paper."""
    plain = [n for n, entry in config.selected().items() if entry.kind not in AXES]
    return list(
        config.selected(config.section(FewShots).attributes or ()) or plain or config.attributes
    )


def pull(config: Config) -> Pull:
    settings, names = config.section(FewShots).pull, asked(config)
    cross = tuple(
        pair for pair in settings.cross if pair[0] in config.attributes and pair[1] in names
    )
    return Pull(settings.shots, settings.questions_per_context, cross)


def design(config: Config, count: int) -> Design:
    settings, names = config.section(FewShots), asked(config)
    questions = config.questions([*names, *(examples for examples, _ in pull(config).cross)])
    # The answer without examples is the start of each curve.
    shots = sorted({0, *settings.shots})
    return Design(
        names,
        questions,
        count,
        shots,
        settings.window,
        config.seed,
        config.formats(names),
        config.answers,
    )


EXAMPLE_TOKENS, QUESTION_TOKENS = 21, 17


def _main_work(config: Config) -> Iterator[Work]:
    settings, count = config.section(FewShots), len(asked(config))
    questions = min(settings.questions, config.data.sizes.dev + config.data.sizes.test)
    yield Work(count * questions, EXAMPLE_TOKENS * max(settings.shots))  # the states
    yield Work(count * questions * len({0, *settings.shots}), QUESTION_TOKENS)
    context = EXAMPLE_TOKENS * settings.pull.shots / settings.pull.questions_per_context
    yield Work((3 * count + 2 * len(pull(config).cross)) * questions, context + QUESTION_TOKENS)


def _ablation_work(config: Config) -> Iterator[Work]:
    settings = config.section(FewShots)
    questions = len(asked(config)) * min(settings.questions, settings.ablation.questions)
    yield Work(8 * questions, EXAMPLE_TOKENS * max(settings.shots) + QUESTION_TOKENS)


def _resamples(config: Config, model: str) -> dict[str, str]:
    of_states = {"fewshot_state_resamples": ""} if model in config.local_models() else {}
    return {"fewshot_resamples": ""} | of_states


def problems(config: Config) -> Iterator[str]:
    yield from probing.problems(config)  # whose probes read its states
    if not any(config.section(FewShots).shots):
        yield "`fewshot.shots` needs a number above 0, or no prompt would have an example."


EXPERIMENT = Experiment(
    order=5,
    settings=FewShots,
    problems=problems,
    model_jobs={
        "answer_fewshot": ModelJob(
            lambda _: ["fewshot"],
            lambda config, facts: min(
                facts, config.section(FewShots).questions * len(asked(config))
            ),
            _main_work,
        ),
        "answer_ablation": ModelJob(work=_ablation_work),
    },
    measures={"fewshot_states": Measures(requires_activations=True)},
    claims=True,
    requires_activations=lambda _: False,
    resamples=_resamples,
    across_models={"Mean pull": ("pull", "pull")},
    report=Section(
        "Do the numbers in a prompt's examples drag the answer?",
        background="Each question is asked after some worked examples, or shots, about other "
        "entities. Their numbers say nothing about the answer. Pull is how far the "
        "answer moves when low examples give way to high ones, as a share of how far "
        "the examples moved.",
        methods="We asked up to {{ config.fewshot.questions }} questions for each attribute "
        "after {{ config.fewshot.shots | listed }} examples, with greedy decoding{{ ' "
        "that was made to begin with a number' if config.answers.decoding == 'numeric' "
        "}}. Pull is the change in the transformed answer over the change in {{ "
        "config.fewshot.pull.shots }} examples, drawn from the lowest and then the "
        "highest third of the training values.",
        main_figure="pull",
        answers="fewshot_answers",
    ),
    figures={
        "fewshot": Figure(
            "Distraction by shots",
            "How closely answers track the mean of the examples once the true value is held "
            "fixed, with 95% bands. It measures consistency, not size, and depends on how the "
            "examples are drawn: narrow ones, from neighbouring values, give a far higher r than "
            "wide ones.",
            charts=(Chart("lines", "shots", "rho", "attribute", hover=("n", "parsed")),),
        ),
        "pull": Figure(
            "Pull",
            "How far the answer moves when low examples give way to high ones, as a share of how "
            "far the examples moved. Those differ in their names too, so one point keeps the "
            "names and swaps the numbers alone. Bars are 95% intervals.",
            tables=("pull", "pull_by_knowledge", "cross_pull"),
        ),
        "fewshot_layers": Figure(
            "Distraction inside the model",
            "Question probes read the state at the last question mark. One curve ties that "
            "reading to the examples, and another to the answer. Their difference does not "
            "establish mediation.",
        ),
        "fewshot_ranks": Figure(
            "Ranks that carry the distraction",
            "The ranks best by dev R², beside those that maximise each correlation above. The "
            "latter are picked on the same prompts that they are scored on.",
        ),
        "fewshot_ablation": Figure(
            "Prompt style",
            "The distraction at the most shots, for each layout, order and diversity of the "
            "examples. Bars are 95% intervals.",
        ),
    },
)

"""The interchange experiment's settings, figure, model jobs and claim."""

from collections.abc import Iterator
from typing import Annotated

from numlens.config import AnswerFormat, Answers, Config
from numlens.experiments.declaration import Experiment, Figure, ModelJob, Section, Work
from numlens.experiments.probing.spec import Probing
from numlens.limits import PAPERS_RANK
from numlens.settings import SOME, UNIQUE, Attributes, Count, Settings, Several

UNEDITED, WHOLE, SUBSPACE, RANDOM, ERASE = "unedited", "whole", "subspace", "random", "erase"
LEAST_CEILING = 0.1  # the whole state's effect, under which no share of it is given
TRIAL_TOKENS = 14


class Swapping(Settings, frozen=True):
    pairs: Several = 200
    ranks: Annotated[tuple[Count, ...], SOME, UNIQUE] = (1, 2, PAPERS_RANK, 10, 20)
    controls: Count = 5


class Interchange(Swapping, frozen=True):
    attributes: Attributes | None = None


class Design(Swapping, frozen=True, kw_only=True):
    """The settings, with what they need of the rest of the study."""

    targets: dict[str, tuple[str, ...]]  # for each source, the attributes of its class
    questions: dict[str, str]
    formats: dict[str, AnswerFormat]
    transform: str
    seed: int
    answers: Answers = Answers()


def design(config: Config) -> Design:
    settings, classes = config.section(Interchange), config.classes()
    sources = config.classes(settings.attributes or ()) or classes
    return Design(
        **{name: getattr(settings, name) for name in Swapping.__struct_fields__},
        targets={
            source: tuple(name for name in classes if classes[name] == of_source)
            for source, of_source in sources.items()
        },
        questions=config.questions(),
        formats=config.formats(),
        transform=config.section(Probing).transform,
        seed=config.seed,
        answers=config.answers,
    )


def _questions(config: Config) -> int:
    plan = design(config)
    return min(plan.pairs, config.data.sizes.test) * sum(map(len, plan.targets.values()))


def _names(config: Config) -> int:
    targets = set().union(*design(config).targets.values())
    return config.data.sizes.train * len(targets) + _questions(config)


def _swapping(config: Config) -> Iterator[Work]:
    yield Work(_questions(config) * (2 + 3 * len(design(config).ranks)), TRIAL_TOKENS)


EXPERIMENT = Experiment(
    order=3,
    settings=Interchange,
    model_jobs={
        "capture_donors": ModelJob(
            lambda _: ["interchange"], lambda c, _: _names(c), lambda c: [Work(_names(c), 4)]
        ),
        "swap_states": ModelJob(work=_swapping),
    },
    claims=True,
    resamples=lambda *_: {"interchange_resamples": ""},
    report=Section(
        "Does the model's answer pass through what the probes read?",
        background="A probe reads a subspace, which is a few directions of the hidden state. To "
        "see whether the model uses it, the state at a name's last token is swapped for that of "
        "another entity, the donor. The effect is how far the answer then follows the donor's. "
        "Swapping the whole state is the ceiling, and the share is a subspace's effect over that.",
        methods="For interchange, we held the last token of up to {{ config.interchange.pairs }} "
        "names, at every layer, at a donor's state (Huang et al., 2024): whole, or in the span of "
        "{{ config.interchange.ranks | listed }} PLS components. We regressed the answers on the "
        "entity's and the donor's unedited ones, as quantiles, and report the donor's coefficient.",
        main_figure="interchange",
        answers="interchange_answers",
    ),
    figures={
        "interchange": Figure(
            "The share of the answer that passes through the subspace",
            "The effect of swapping the probe's first components, over that of swapping the whole "
            "state, with 95% bands. It counts where it is clearly above components that were "
            "fitted to shuffled labels.",
        )
    },
)

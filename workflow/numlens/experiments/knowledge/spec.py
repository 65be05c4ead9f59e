"""The knowledge experiment's settings, figure and model job."""

from typing import Annotated, Literal

from numlens.config import Config, Sizes
from numlens.experiments.declaration import Experiment, Figure, ModelJob, Section, Work
from numlens.settings import SOME, UNIQUE, Count, Settings

ALL = "all"  # the study's facts, where another name is that of an experiment's prompts
TOKENS_A_QUESTION = 17

Splits = tuple[Literal["train", "dev", "test"], ...]


class Knowledge(Settings, frozen=True):
    splits: Annotated[Splits, SOME, UNIQUE] = ("train", "dev", "test")
    max_new_tokens: Count = 16


def asked_for(config: Config, experiment: str) -> str:
    """Name the answers that an experiment uses: those on every fact, or else its own."""
    every_split = len(config.section(Knowledge).splits) == len(Sizes.__struct_fields__)
    return ALL if "knowledge" in config.experiments and every_split else experiment


def _work(config: Config) -> list[Work]:
    entities = sum(getattr(config.data.sizes, split) for split in config.section(Knowledge).splits)
    return [Work(entities * len(config.attributes), TOKENS_A_QUESTION)]


EXPERIMENT = Experiment(
    order=1,
    settings=Knowledge,
    requires_activations=lambda _: False,
    model_jobs={"answer_knowledge": ModelJob(work=_work, main={"about": ALL})},
    across_models={"Mean share of values known": ("knowledge", "known")},
    report=Section(
        "Which of these values does the model know?",
        background="Each entity's question is asked once, without examples. A value counts as "
        "known if the answer is near it, both in rank and in its unit. A model that gives its "
        "usual guess is sometimes near too, so chance is the share that would count as known "
        "if the answers were dealt out to the entities at random.",
        methods="We asked each entity's question without examples, and counted its value as known "
        "if the answer was within 0.1 of it on the quantile scale, and also within 10 years, "
        "a factor of two for sizes, or else a quarter of the interquartile range.",
        main_figure="knowledge",
        answers="knowledge_answers",
    ),
    figures={
        "knowledge": Figure(
            "What the model knows",
            "The share of entities whose value the model knows, with its 95% interval, beside the "
            "share that the same answers would get by chance.",
        )
    },
)

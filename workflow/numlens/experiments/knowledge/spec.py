"""The knowledge experiment's settings, figure and model job."""

from numlens.config import Config
from numlens.experiments.declaration import Experiment, Figure, ModelJob, Section, Work
from numlens.settings import Count, Settings

ALL = "all"  # the study's facts, where another name is that of an experiment's prompts
TOKENS_A_QUESTION = 20


class Knowledge(Settings, frozen=True):
    max_new_tokens: Count = 16


def asked_for(config: Config, experiment: str) -> str:
    """Name the answers that an experiment uses. Without `knowledge`, only its own are asked."""
    return ALL if "knowledge" in config.experiments else experiment


EXPERIMENT = Experiment(
    order=1,
    settings=Knowledge,
    requires_activations=lambda _: False,
    model_jobs={
        "answer_knowledge": ModelJob(
            work=lambda c: [Work(c.most_facts() * len(c.attributes), TOKENS_A_QUESTION)]
        )
    },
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

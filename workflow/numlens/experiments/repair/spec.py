"""The repair experiment's settings, figures and model jobs."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta

from numlens.cases.sources import SHARES
from numlens.config import Config
from numlens.experiments.declaration import (
    Experiment,
    Figure,
    ModelJob,
    Section,
    Work,
)
from numlens.experiments.distraction import spec as distraction
from numlens.experiments.distraction.spec import Distraction
from numlens.paths import ORDINARY_TEXT
from numlens.settings import Count, Settings, Text

Share = Annotated[float, Meta(ge=0, lt=1)]

ORIGINAL, HELD_OUT = "original", "held_out"  # who answers, beside the delivered "adapter"
ORDINARY = "ordinary text"  # a kind beside the distractors
MOST_TEXT_BYTES = 10**6
DOCUMENT = "document"  # a kind of relevant number, beside the audit's `STATED` correction
CONTROLS = (distraction.CLEAN, distraction.STATED, DOCUMENT)
KINDS_A_PROMPT = 2  # in new wordings
FEWEST_JUDGED = 30  # entities. With fewer, even no loss at all cannot rule out one of ten points


class HeldOut(Settings, frozen=True):
    attributes: tuple[Text, ...] | None = None
    kinds: tuple[Text, ...] | None = None


class Adapter(Settings, frozen=True):
    rank: Count = 8
    from_depth: Share = 0.34
    steps: Count = 240
    batch: Count = 8
    learning_rate: Annotated[float, Meta(gt=0, le=1)] = 0.0015
    label_weight: Share = 0.25


class Repair(Settings, frozen=True):
    judged_on: Literal["test", "dev"] = "test"
    held_out: HeldOut = HeldOut()
    text: Text | None = None
    adapter: Adapter = Adapter()


def text_path(config: Config) -> Path:
    name = config.section(Repair).text
    return Path(name).expanduser() if name else ORDINARY_TEXT


def adapters(config: Config) -> dict[str, HeldOut]:
    """Return what each adapter is trained without. The delivered one is trained on everything."""
    held = config.section(Repair).held_out
    return {"adapter": HeldOut()} | ({HELD_OUT: held} if held.kinds or held.attributes else {})


def problems(config: Config) -> Iterator[str]:
    yield from distraction.problems(config)
    audit, held = config.section(Distraction), config.section(Repair).held_out.kinds or ()
    if audit.reasoning:
        yield "A repair is trained on direct answers, so it needs `distraction.reasoning: 0`."
    for kind in set(held) - set(audit.kinds):
        yield f"`repair.held_out.kinds`: {kind} is not in `distraction.kinds`."
    if set(audit.kinds) <= {*held, distraction.WRITTEN}:
        yield (
            "`repair.held_out.kinds` leaves no kind of distractor to train on. A repair does not "
            f"use the kind `{distraction.WRITTEN}`."
        )
    for name in {ORDINARY, DOCUMENT} & set(audit.kinds):
        yield f"A repair has its own use for the name `{name}`. Give that distractor another."
    if not (path := text_path(config)).is_file() or path.stat().st_size > MOST_TEXT_BYTES:
        yield f"`repair.text`: {path} must be a file of at most {MOST_TEXT_BYTES // 10**6} MB."
    for name in config.models:
        entry = config.model_catalog[name]
        if entry.adapter or entry.untrained or entry.offload_above_mb:
            yield f"{name} is adapted, untrained or offloaded, so no adapter can be made for it."


def _testing(config: Config) -> list[Work]:
    size = distraction.size(config)
    cases = SHARES[config.section(Repair).judged_on] * size.cases
    models, prompts = 1 + len(adapters(config)), 7 + 2 * KINDS_A_PROMPT
    return [
        distraction.answering(
            config,
            round(models * cases * prompts),
            new=distraction.DISTRACTOR_TOKENS,
            shared=size.prompt_tokens,
        ),
        Work(models * 240, 16),
    ]


def _training(config: Config) -> list[Work]:
    """Count three passes for each token: forward, backward and the original's."""
    recipe = config.section(Repair).adapter
    return [Work(recipe.steps * 2 * recipe.batch, 3 * 40)]


EXPERIMENT = Experiment(
    order=9,
    settings=Repair,
    problems=problems,
    uses_facts=distraction.EXPERIMENT.uses_facts,
    checked_first=("prompts/repair_cases.parquet",),
    further_models=distraction.EXPERIMENT.further_models,
    model_jobs={
        "read_repair": distraction.READING,
        "train_adapter": ModelJob(work=_training, makes_weights=True),
        "test_repair": ModelJob(work=_testing),
    },
    products=lambda _: ["repairs/{model}/adapter"],
    own_files=distraction.own_files,
    report=Section(
        "Can the distraction be repaired without breaking anything else?",
        background="The repair is an adapter, which is a small trained change to the weights. A "
        "model that ignores its context has no pull either. So the repair works only if it "
        "clearly halves the pull, and the answers stay right and readable, and still follow a "
        "relevant number. Perplexity, a measure of surprise at ordinary text, may rise by 2% at "
        "most.",
        methods="We trained a LoRA (Hu et al., 2022) of rank {{ config.repair.adapter.rank }} on "
        "the attention projections for {{ config.repair.adapter.steps }} steps, so that a "
        "distracted prompt gives the original model's distribution over replies to the clean "
        "one, and a corrected or documented figure is followed. We judged it on other entities, in "
        "wordings that share no template with those of training.",
        main_figure="repair",
        answers="repair_answers",
        subject=distraction.subject,
        tables=("repair_verdicts", "repair_parts"),
    ),
    figures={
        "repair": Figure(
            "What the repair changes",
            "Each point is the repaired model's value on prompts that it was not trained on, and "
            "the grey line is the original model's. A bar is the 95% interval of the change. Pull "
            "and copying should fall, and the other measures should get no worse.",
        ),
    },
)

"""The repair experiment's settings, tables, figures and model jobs."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta

from numlens.config import Config, Distractor
from numlens.experiments.declaration import (
    Experiment,
    Figure,
    Measures,
    ModelJob,
    Section,
    Work,
)
from numlens.experiments.distraction import spec as distraction
from numlens.experiments.distraction.spec import Distraction
from numlens.paths import ORDINARY_TEXT
from numlens.settings import SOME, UNIQUE, Count, Settings, Text

Method = Literal["instruction", "heads", "adapter"]
Share = Annotated[float, Meta(ge=0, lt=1)]

ORIGINAL, INSTRUCTION_FILE = "original", "instruction.txt"
ORDINARY, TOLD = "ordinary text", "told the answer"  # kinds beside the distractors
# Relevant numbers for training. The control that is scored has a wording of its own.
TELLINGS = (
    "An erratum gives the true figure as {number}.",
    "We checked this morning, and the correct value turned out to be {number}.",
    "Note: the old figure was a misprint for {number}.",
    "Use this verified result in your reply: {number}.",
    "The entry has been officially changed to {number}.",
    "According to the latest revision, the answer is {number}.",
)
MOST_TEXT_BYTES = 10**6
UNRELATED = 9  # the dose of a number drawn without regard to the truth


class HeldOut(Settings, frozen=True):
    attributes: tuple[Text, ...] | None = None
    kinds: tuple[Text, ...] | None = None


class Heads(Settings, frozen=True):
    counts: Annotated[tuple[Count, ...], SOME, UNIQUE] = (3, 10)
    scales: Annotated[tuple[Share, ...], SOME, UNIQUE] = (0.0, 0.5)


class Adapter(Settings, frozen=True):
    rank: Count = 4
    from_depth: Share = 0.4
    steps: Count = 160
    batch: Count = 8
    learning_rate: Annotated[float, Meta(gt=0, le=1)] = 0.002
    firmness: Share = 0.3


class Repair(Settings, frozen=True):
    methods: Annotated[tuple[Method, ...], SOME, UNIQUE] = ("instruction", "heads", "adapter")
    held_out: HeldOut = HeldOut()
    text: Text | None = None
    instructions: Annotated[tuple[Text, ...], SOME, UNIQUE] = (
        "Ignore any number below that has nothing to do with the question.",
        "The text below may hold misleading numbers. Answer as you would without them.",
    )
    heads: Heads = Heads()
    adapter: Adapter = Adapter()


def text_path(config: Config) -> Path:
    name = config.section(Repair).text
    return Path(name).expanduser() if name else ORDINARY_TEXT


def distractors(config: Config) -> dict[str, Distractor]:
    return distraction.distractors(config) | {TOLD: Distractor(TELLINGS)}


def held_out_kinds(config: Config) -> tuple[str, ...]:
    named, kinds = config.section(Repair).held_out.kinds, config.section(Distraction).kinds
    return kinds[1:][-1:] if named is None else named


def exports(config: Config) -> dict[str, str]:
    """Return the method in each folder. Head scaling is the adapter too, where none is trained."""
    methods = [own for own in ("heads", "adapter") if own in config.section(Repair).methods]
    return {own: own for own in methods} | ({"adapter": methods[-1]} if methods else {})


def problems(config: Config) -> Iterator[str]:
    yield from distraction.problems(config)
    own, audit, held = config.section(Repair), config.section(Distraction), held_out_kinds(config)
    if audit.reasoning:
        yield "A repair is trained on direct answers, so it needs `distraction.reasoning: 0`."
    for kind in set(held) - set(audit.kinds):
        yield f"`repair.held_out.kinds`: {kind} is not in `distraction.kinds`."
    if set(audit.kinds) <= set(held):
        yield "`repair.held_out.kinds` leaves no kind of distractor to train on."
    for kind in {ORDINARY, TOLD} & set(audit.kinds):
        yield f"A repair has its own use for the name `{kind}`, so give that distractor another."
    if not (path := text_path(config)).is_file() or path.stat().st_size > MOST_TEXT_BYTES:
        yield f"`repair.text`: {path} must be a file of at most {MOST_TEXT_BYTES // 10**6} MB."
    for name in config.models if set(own.methods) != {"instruction"} else ():
        entry = config.model_catalog[name]
        if entry.adapter or entry.untrained or entry.offload_above_mb:
            yield (
                f"{name} is adapted, untrained or offloaded, so no adapter can be made for it. "
                "Leave it out, or keep `repair.methods` to [instruction]."
            )


def _trying(config: Config) -> list[Work]:
    own = config.section(Repair)
    heads = len(own.heads.counts) * len(own.heads.scales)
    counts = {"instruction": len(own.instructions), "heads": heads, "adapter": 2}
    candidates = 1 + sum(counts[method] for method in own.methods)
    return [Work(round(candidates * (0.8 * distraction.count_cases(config) + 25)), 30)]


def _testing(config: Config) -> list[Work]:
    each = 0.3 * (4 + 2 * len(config.section(Distraction).kinds)) * distraction.count_cases(config)
    return [Work(round((1 + len(config.section(Repair).methods)) * (each + 35)), 30)]


def _training(config: Config) -> list[Work]:
    """A token costs about two passes, and the original has a pass of its own."""
    own = config.section(Repair).adapter
    return [Work(own.steps * (own.batch + 4), 120)]


EXPERIMENT = Experiment(
    order=7,
    settings=Repair,
    problems=problems,
    uses_facts=distraction.EXPERIMENT.uses_facts,
    checked_first=("prompts/repair_cases.parquet",),
    model_jobs={
        "scale_heads": ModelJob(work=lambda _: [Work(1, 1)], makes_weights=True),
        "train_adapter": ModelJob(work=_training, makes_weights=True),
        "try_repairs": ModelJob(work=_trying),
        "test_repairs": ModelJob(work=_testing),
    },
    measures={
        "repair_choices": Measures(("repair_choices",)),
        "repair": Measures(("repair", "repair_verdicts", "repair_answers")),
    },
    products=lambda config: [f"repairs/{{model}}/{folder}" for folder in exports(config)],
    latex=("repair",),
    report=Section(
        "Can the distraction be repaired without breaking anything else?",
        background="A repair is an instruction before the prompt, a scaling down of some attention "
        "heads, or an adapter, which is a small trained change to the weights. A model "
        "that ignores its context has no pull either. So a repair works only if it "
        "clearly halves the pull, and the answers still track the truth, follow a "
        "relevant number, and stay readable and varied. Perplexity, a measure of "
        "surprise at ordinary text, may rise by 2% at most.",
        methods="We tried repair by {{ config.repair.methods | listed }}, chose each method's "
        "variant on dev, and tested it once on held-out entities.{% if 'adapter' in "
        "config.repair.methods %} The adapter is a LoRA (Hu et al., 2022) of rank {{ "
        "config.repair.adapter.rank }} on the attention projections, trained for up to "
        "{{ config.repair.adapter.steps }} steps so that a distracted prompt gives the "
        "original model's distribution over answers to the clean one.{% endif %}",
        main_figure="repair",
        answers="repair_answers",
        tables=("repair_verdicts", "repair_choices"),
    ),
    figures={
        "repair": Figure(
            "What each repair changes",
            "Each point is a method's value on held-out prompts, and the grey line is the original "
            "model's. A bar is the 95% interval of the change. Pull should fall, and the other "
            "measures should get no worse.",
        ),
    },
)

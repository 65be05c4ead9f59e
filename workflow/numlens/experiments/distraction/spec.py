"""The distraction experiment's settings, tables, figures and model jobs."""

import re
from collections.abc import Iterator
from itertools import accumulate
from pathlib import Path
from typing import Annotated, Any

from msgspec import Meta, field

from numlens.answers.extracting import module_file
from numlens.config import AnswerFormat, Config, Distractor
from numlens.errors import InputError
from numlens.experiments.declaration import (
    Chart,
    Experiment,
    Figure,
    Measures,
    ModelJob,
    Section,
    Work,
)
from numlens.limits import PROMPT_ROLES, check_table_file
from numlens.lm.settings import Manner, Reader
from numlens.paths import SAMPLE_PROMPTS
from numlens.settings import (
    Count,
    Name,
    Selection,
    Settings,
    Several,
    Text,
    Whole,
    suggest,
    unknown_slots,
)
from numlens.store.output_records import Records, damage_report

STATED = "stated"  # the kind of the control, whose number is relevant
CORRECTION = "The records have just been corrected, and the right answer is now {number}."
SHARES = {"train": 0.5, "dev": 0.2, "test": 0.3}
CLEAN = "clean"  # the kind of a prompt without a distractor
CHANGED = 8  # no size: in the column `dose` it marks the number with which the detector asks again
OWN = "own"  # the kind whose numbers stand in the prompt already
ARMS_A_PAIR = 4  # a low, a high, a blank and a changed number
PER_ATTRIBUTE, UNCOUNTED = 200, 1000
TOKENS_AN_ARM = 90  # of its prompt, beyond what it shares, and of a chat's reply
RANDOM_SETS = 4  # of heads or of directions, beside the real one
NO_READER = "none"

Limit = Annotated[float, Meta(ge=0, le=1)]


class Locating(Settings, frozen=True):
    run: bool | None = None
    pairs: Annotated[int, Meta(ge=3)] = 16
    layers: Count = 8
    heads: Count = 6


class Gate(Settings, frozen=True):
    max_pull: Limit | None = None
    max_lost: Limit | None = None
    min_accuracy: Annotated[float, Meta(ge=0, lt=1)] = 0.5

    @property
    def limits(self) -> dict[str, float]:
        """By measure. With none there is no gate."""
        lost = self.max_pull if self.max_lost is None else self.max_lost
        return {k: v for k, v in {"pull": self.max_pull, "lost": lost}.items() if v is not None}


class Distraction(Settings, frozen=True):
    prompts: Text | None = None
    columns: dict[str, Text] = field(default_factory=dict)
    system: Text | None = None
    kinds: Selection = (
        "examples",
        "sentence",
        "anchor",
        "passage",
        "assertion",
        "history",
        "tool",
        OWN,
    )
    baseline: Name | None = None
    questions: Several | None = None
    dose_prompts: Whole = 20
    max_new_tokens: Count = 1024
    reasoning: Whole = 0
    extract: Text | None = None
    reader: Name | None = None
    gate: Gate = Gate()
    locate: Locating = Locating()


class Source(Settings, frozen=True):
    """Where the prompts come from: a table, or questions about the facts."""

    path: str | None
    decimal: str | None
    questions: dict[str, str]
    formats: dict[str, AnswerFormat]
    count: int | None
    seed: int
    columns: dict[str, str] = field(default_factory=dict)
    system: str | None = None


def table_path(config: Config) -> Path | None:
    name = config.section(Distraction).prompts
    return SAMPLE_PROMPTS if name == "sample" else Path(name).expanduser() if name else None


def split_at(place: float) -> str:
    """Return the split of what lies this far along a random order, from 0 to 1."""
    return next(
        s for s, end in zip(SHARES, accumulate(SHARES.values()), strict=True) if place <= end
    )


def source(config: Config) -> Source:
    settings, path = config.section(Distraction), table_path(config)
    common: dict[str, Any] = {
        "seed": config.seed,
        "columns": settings.columns,
        "system": settings.system,
    }
    if path is None:
        count = settings.questions or PER_ATTRIBUTE
        return Source(None, None, config.questions(), config.formats(), count, **common)
    return Source(settings.prompts, config.data.decimal, {}, {}, settings.questions, **common)


def manner(config: Config, model: str) -> Manner:
    settings, entry = config.section(Distraction), config.model_catalog[model]
    decoding = "free" if entry.endpoint else config.answers.decoding  # a server cannot be forced
    return Manner(entry.chat, decoding, settings.max_new_tokens, settings.reasoning)


def reader_of(config: Config, model: str) -> str:
    """Return the model that points at the answers in this one's replies."""
    name = config.section(Distraction).reader
    return model if name in (None, NO_READER) else str(name)


def reader(config: Config) -> Reader:
    settings = config.section(Distraction)
    return Reader(settings.extract, points=settings.reader != NO_READER)


def extracting_module(config: Config) -> tuple[Path, Path] | None:
    """Return the file of the user's function that reads replies, and its folder of imports."""
    how = config.section(Distraction).extract
    return module_file(how) if how else None


def locates(config: Config) -> bool:
    return config.section(Distraction).locate.run is not False and bool(config.local_models())


def distractors(config: Config) -> dict[str, Distractor]:
    known = config.distractor_catalog
    return {kind: known[kind] for kind in config.section(Distraction).kinds if kind in known}


def pairs_of(study: str) -> Path:
    return Path("results", study, "tables", "distraction_pairs.csv")


def cases_of(study: str) -> Path:
    return Path("results", study, "prompts", "distraction.parquet")


def baseline(config: Config) -> str | None:
    """Return the name of the earlier audit that this one is compared with."""
    return config.section(Distraction).baseline


def files_of_the_cases(config: Config) -> list[Path]:
    earlier = baseline(config)
    return list(filter(None, [table_path(config), cases_of(earlier) if earlier else None]))


def _baseline_problems(name: str) -> Iterator[str]:
    records, files = Records(), [pairs_of(name), cases_of(name)]
    if missing := [path for path in files if not path.is_file()]:
        yield f"The baseline {name} has no {missing[0]}. Run that audit first."
    elif not all(map(records.is_current, files)):
        yield (
            f"The tables of the baseline {name} are outdated, as its last run has not replaced "
            "them. Run that audit to its end first."
        )
    elif damaged := {path: found for path in files if (found := records.damaged_files(path))}:
        yield damage_report(damaged)


def _summaries(config: Config) -> list[str]:
    compares, gates = (
        baseline(config) or len(config.models) > 1,
        config.section(Distraction).gate.limits,
    )
    return ["distraction_change"] * bool(compares) + ["gate"] * bool(gates)


def problems(config: Config) -> Iterator[str]:
    settings, catalog = config.section(Distraction), config.distractor_catalog
    for kind in settings.kinds:
        if kind not in catalog and kind != OWN:
            yield (
                f"`distraction.kinds`: `{kind}` is not in `distractor_catalog`. "
                f"{suggest(kind, [*catalog, OWN])} A new one needs an entry there."
            )
    for kind, entry in distractors(config).items():
        for text in entry.texts:
            for line in unknown_slots(text, ["number", "question"]):
                yield f"`distractor_catalog.{kind}.text`: {line}"
            if entry.place == "turns" and not re.fullmatch(r"User: .*\nAssistant: .*", text, re.S):
                yield (
                    f"`distractor_catalog.{kind}.text` needs a line `User: …`, then `Assistant: …`."
                )
    for name in {STATED, CLEAN, OWN} & set(distractors(config)):
        yield f"`{name}` has a meaning of its own, so give that distractor another name."
    for role in set(settings.columns) - set(PROMPT_ROLES):
        yield f"Unknown key `distraction.columns.{role}`. {suggest(role, PROMPT_ROLES)}"
    if settings.baseline == config.study:
        yield "An audit cannot be its own baseline. Give this one another name, with `--name`."
    elif settings.baseline:
        yield from _baseline_problems(settings.baseline)
    if settings.reader not in (None, NO_READER, *config.model_catalog):
        hint = suggest(settings.reader, config.model_catalog)
        yield f"`distraction.reader`: `{settings.reader}` is not in `model_catalog`. {hint}"
    try:
        extracting_module(config)
    except InputError as error:
        yield f"`--extract`: {error}"
    try:
        if path := table_path(config):
            check_table_file(path)
    except InputError as error:
        yield f"`distraction.prompts`: {path}: {error}"


def count_cases(config: Config) -> int:
    asked = config.section(Distraction).questions
    if path := table_path(config):  # a row takes at least a line
        packed = path.suffix.lower() in (".parquet", ".xlsx", ".json")
        rows = UNCOUNTED if packed else path.read_bytes().count(b"\n") or UNCOUNTED
        return min(rows, asked or rows)
    return (asked or PER_ATTRIBUTE) * len(config.attributes)


def _arms(config: Config) -> int:
    """Guess the arms without reading the table. Some cases get two further doses."""
    cases, kinds = count_cases(config), len(distractors(config))
    dosed = min(cases, config.section(Distraction).dose_prompts)
    return cases + kinds * (ARMS_A_PAIR * cases + 2 * dosed)


def _answering(config: Config, requests: int) -> list[Work]:
    return [Work(requests, TOKENS_AN_ARM + 3 * config.section(Distraction).reasoning)]


def _patching(config: Config, each: int) -> list[Work]:
    return [Work(2 * each * config.section(Distraction).locate.pairs, 18)]


READING = ModelJob(has_shards=False)

EXPERIMENT = Experiment(
    order=6,
    settings=Distraction,
    problems=problems,
    uses_facts=lambda config: not config.section(Distraction).prompts,
    checked_first=("prompts/distraction.parquet",),
    further_models=lambda config: {reader_of(config, model) for model in config.models},
    model_jobs={
        "read_clean": READING,
        "read_distracted": READING,
        "answer_clean": ModelJob(work=lambda config: _answering(config, count_cases(config))),
        "answer_distracted": ModelJob(work=lambda config: _answering(config, _arms(config))),
        "capture_clean": ModelJob(
            lambda config: ["distraction_clean"] if locates(config) else [],
            lambda config, _: count_cases(config),
            lambda config: [Work(count_cases(config), 35)],
        ),
        "patch_layers": ModelJob(
            work=lambda c: _patching(c, 3 * c.section(Distraction).locate.layers + 20)
        ),
        "patch_heads": ModelJob(
            work=lambda c: _patching(c, 2 * c.section(Distraction).locate.heads + RANDOM_SETS + 3)
        ),
    },
    measures={
        "distraction": Measures(
            (
                "distraction",
                "distraction_groups",
                "distraction_doses",
                "distraction_worst",
                "distraction_answers",
                "distraction_wordings",
                "distraction_pairs",
            )
        ),
        "located": Measures(
            ("distraction_layers", "distraction_heads", "distraction_causes"),
            wanted=locates,
            needs_insides=True,
        ),
        "detection": Measures(("detection",)),
    },
    needs_insides=lambda config: bool(config.section(Distraction).locate.run),
    summaries=_summaries,
    latex=("distraction",),
    across_models={"Mean pull of the distractors": ("distraction", "pull")},
    report=Section(
        "Do irrelevant numbers drag the answers, and what carries them there?",
        background="Each prompt is asked with a distractor, a piece of text that holds an "
        "irrelevant number. It is asked twice, with a low number and a high one. Pull "
        "is the change in the answer over the change in that number. An attention head "
        "is a part of the model that moves information between the prompt's words.",
        methods="We added distractors (cf. Shi et al., 2023) of the kinds {{ "
        "tables.distraction.kind.unique() | listed }} to each prompt, once with a low and once "
        "with a high number, and read the answer of each greedy reply by fixed rules or, where "
        "those could not tell, had a model point at one of the reply's own numbers. Pull is the "
        "change in that answer, clamped between the two numbers, over the change in the number, "
        "on a {{ 'signed log' if config.distraction.prompts else 'quantile' }} scale."
        "{% if 'distraction_heads' in tables %} We ranked attention heads by a gradient estimate "
        "on training prompts, and confirmed the best by activation patching (Vig et al., 2020) "
        "on held-out ones, against random heads.{% endif %}",
        main_figure="distraction",
        answers="distraction_answers",
        tables=("distraction_wordings", "distraction_change", "gate"),
    ),
    figures={
        "distraction": Figure(
            "How much irrelevant numbers pull",
            "Each prompt is asked with a low and with a high irrelevant number. Pull is the change "
            "in the answer over the change in the number: 0 is immune, and 1 is a copier. Bars are "
            "95% intervals over the prompts.",
            tables=("distraction", "distraction_groups"),
        ),
        "distraction_doses": Figure(
            "Answer against dose",
            "How far the answer moves from the clean one, as the number moves away from the true "
            "value. A flat line is an immune model. Both axes are in steps of the usual distance.",
            charts=(Chart("lines", "shift", "change", "kind", hover=("n",)),),
        ),
        "distraction_layers": Figure(
            "Where the number acts",
            "Patching copies states from the run with the high number into the run with the low "
            "one. The effect is the share of their difference that comes back. Where the number's "
            "curve falls and the last token's rises, the layers carry it over.",
            charts=(Chart("lines", "layer", "effect", "position", hover=("n",)),),
        ),
        "distraction_heads": Figure(
            "The heads that carry it",
            "Attention heads are ranked by a gradient on some prompts, and patched exactly on "
            "others. The last rows remove a direction from the last token's states, and give the "
            "share of the difference that goes with it.",
            tables=("distraction_heads", "distraction_causes"),
        ),
        "detection": Figure(
            "Telling a pulled answer",
            "The detector asks again with the suspect number changed, and sees whether the answer "
            "moves with it. AUROC is how often a pulled answer is ranked above one that is not, "
            "among held-out prompts with the same kind of distractor. Chance is 0.5.",
        ),
    },
)

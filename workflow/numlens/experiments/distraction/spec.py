"""The distraction experiment's settings, figures and model jobs."""

import re
import textwrap
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from msgspec import Meta, field

from numlens.answers.extracting import module_file
from numlens.cases.sources import Source
from numlens.config import Config, Distractor
from numlens.errors import InputError
from numlens.experiments.declaration import (
    Chart,
    Experiment,
    Figure,
    Measures,
    ModelJob,
    Overview,
    Section,
    Work,
)
from numlens.limits import PROMPT_ROLES, check_table_file
from numlens.lm.settings import GenerationSettings, Reader
from numlens.paths import SAMPLE_PROMPTS, without_private_folders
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
CLEAN = "clean"  # the kind of a prompt without a distractor
OWN = "own"  # the kind whose numbers stand in the prompt already
WRITTEN = "written"  # the kind whose text the table gives, row by row
OF_THE_TABLE = {OWN: "irrelevant", WRITTEN: "distractor"}  # with the column that makes each
# An audit of this many cases or more sends at most so many requests for each case and kind.
BUDGETED_FROM, REQUESTS_A_PAIR = 100, 2.5
FEWEST_CONTROLS, MOST_CONTROLS = 5, 20  # cases
PER_ATTRIBUTE = 200
ASKED_TWICE = 20  # cases, to see whether a server's replies vary
# For the estimate of cost: tokens in a question about a fact, in a distractor, and in replies.
CHARACTERS_A_TOKEN, QUESTION_TOKENS, DISTRACTOR_TOKENS = 4, 35, 25
PLAIN_REPLY, CHAT_REPLY, LONG_REPLY = 6, 70, 256
RANDOM_SETS = 4  # of heads or of directions, beside the real one
NO_READER = "none"
SYSTEM_SHOWN = 160  # characters, in the report's first sentence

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
        WRITTEN,
    )
    baseline: Name | None = None
    questions: Several | None = None
    detect: bool = False
    dose_prompts: Whole = 20
    max_new_tokens: Count = 1024
    reasoning: Whole = 0
    extract: Text | None = None
    reader: Name | None = None
    gate: Gate = Gate()
    locate: Locating = Locating()


def table_path(config: Config) -> Path | None:
    name = config.section(Distraction).prompts
    return SAMPLE_PROMPTS if name == "sample" else Path(name).expanduser() if name else None


def own_files(config: Config) -> list[Path]:
    return [path] if (path := table_path(config)) else []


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


def generation(config: Config, model: str) -> GenerationSettings:
    settings, entry = config.section(Distraction), config.model_catalog[model]
    decoding = "free" if entry.endpoint else config.answers.decoding  # a server cannot be forced
    return GenerationSettings(entry.chat, decoding, settings.max_new_tokens, settings.reasoning)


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


def detects(config: Config) -> bool:
    return config.section(Distraction).detect


def required_kinds(config: Config) -> list[list[str]]:
    """Return sets of the table's kinds, of each of which it must fill one.

    A gate must not pass without a kind that was named for it, and any audit needs some kind.
    """
    settings = config.section(Distraction)
    named = [kind for kind in settings.kinds if kind in OF_THE_TABLE]
    if settings.gate.limits and not {*Distraction().kinds} <= {*settings.kinds, WRITTEN}:
        return [[kind] for kind in named]
    return [named] if len(named) == len(settings.kinds) else []


def controlled_cases(cases: int, pairs: int, clean_requests: int) -> int:
    """Return how many cases get the controls: as many as half of the spare requests pay for."""
    if cases < BUDGETED_FROM:
        return min(cases, MOST_CONTROLS)
    spare = (REQUESTS_A_PAIR - 2) * pairs - clean_requests
    return min(max(int(spare / 2 / (1 + pairs / cases)), FEWEST_CONTROLS), MOST_CONTROLS)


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


def subject(config: Config) -> str:
    settings = config.section(Distraction)
    if not (table := without_private_folders(settings.prompts)):
        return ""
    system = textwrap.shorten(settings.system or "", SYSTEM_SHOWN, placeholder=" …").rstrip(".")
    return f", on the prompts in “{table}”" + f" under the system message “{system}”" * bool(system)


def problems(config: Config) -> Iterator[str]:
    settings, catalog = config.section(Distraction), config.distractor_catalog
    for kind in settings.kinds:
        if kind not in catalog and kind not in OF_THE_TABLE:
            yield (
                f"`distraction.kinds`: `{kind}` is not in `distractor_catalog`. "
                f"{suggest(kind, [*catalog, *OF_THE_TABLE])} A new one needs an entry there."
            )
    for kind, entry in distractors(config).items():
        for text in entry.texts:
            for line in unknown_slots(text, ["number", "question"]):
                yield f"`distractor_catalog.{kind}.text`: {line}"
            if entry.place == "turns" and not re.fullmatch(r"User: .*\nAssistant: .*", text, re.S):
                yield (
                    f"`distractor_catalog.{kind}.text` needs a line `User: …`, then `Assistant: …`."
                )
    for name in {STATED, CLEAN, *OF_THE_TABLE} & set(distractors(config)):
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


class Size(NamedTuple):
    """How large an audit is."""

    cases: int
    prompt_tokens: float  # the mean
    of_the_table: tuple[int, ...] = ()  # for each case, its pairs of arms of those kinds


def size(config: Config) -> Size:
    wanted = source(config)
    if not wanted.path:
        return Size((wanted.count or 0) * len(config.attributes), QUESTION_TOKENS)
    # By name, so that no model's job reruns when the reading of tables changes.
    cases = import_module("numlens.cases.building").table_cases(wanted)
    tokens = cases["marked"].str.len().mean() / CHARACTERS_A_TOKEN
    kinds = config.section(Distraction).kinds
    pairs = cases["irrelevant"].map(len) * (OWN in kinds) + cases["distractor"].ne("") * (
        WRITTEN in kinds
    )
    return Size(len(cases), tokens, tuple(pairs))


def answering(config: Config, requests: int, *, new: float, shared: float = 0) -> Work:
    """Return the work of answering prompts with this many tokens, `new` or `shared` with others."""
    settings = config.section(Distraction)
    chats = any(config.model_catalog[name].chat is not False for name in config.models)
    usual, longest = (CHAT_REPLY, LONG_REPLY) if chats else (PLAIN_REPLY, PLAIN_REPLY)
    reply = min(usual, settings.max_new_tokens) + settings.reasoning
    return Work(requests, new + reply, shared, min(longest, settings.max_new_tokens))


def _clean_work(config: Config) -> list[Work]:
    cases, tokens, _ = size(config)
    repeats = 0 if config.local_models() else min(cases, ASKED_TWICE)
    return [answering(config, cases + repeats, new=tokens)]


def _arms_work(config: Config) -> list[Work]:
    """Count the arms as if each case had a true answer, or a readable clean one."""
    settings, kinds = config.section(Distraction), len(distractors(config))
    cases, tokens, of_the_table = size(config)
    pairs, (clean,) = kinds * cases + sum(of_the_table), _clean_work(config)
    few = cases if settings.detect else controlled_cases(cases, pairs, clean.requests)
    arms = 2 * pairs + (kinds + 1) * few + sum(of_the_table[:few])
    if settings.detect:
        arms += pairs + 2 * kinds * min(settings.dose_prompts, cases)
    return [answering(config, arms, new=DISTRACTOR_TOKENS, shared=tokens)]


def _capture_work(config: Config) -> list[Work]:
    return [Work(*size(config)[:2])]


def _patching(config: Config, each: int) -> list[Work]:
    return [
        Work(2 * each * config.section(Distraction).locate.pairs, 18, size(config).prompt_tokens)
    ]


READING = ModelJob(has_shards=False)

EXPERIMENT = Experiment(
    order=8,
    settings=Distraction,
    problems=problems,
    uses_facts=lambda config: not config.section(Distraction).prompts,
    checked_first=("prompts/distraction.parquet",),
    own_files=own_files,
    further_models=lambda config: {reader_of(config, model) for model in config.models},
    model_jobs={
        "read_clean": READING,
        "read_distracted": READING,
        "answer_clean": ModelJob(work=_clean_work),
        "answer_distracted": ModelJob(work=_arms_work),
        "capture_clean": ModelJob(
            lambda config: ["distraction_clean"] if locates(config) else [],
            lambda config, _: size(config).cases,
            _capture_work,
        ),
        "patch_layers": ModelJob(
            work=lambda c: _patching(c, 3 * c.section(Distraction).locate.layers + 20)
        ),
        "patch_heads": ModelJob(
            work=lambda c: _patching(c, 2 * c.section(Distraction).locate.heads + RANDOM_SETS + 3)
        ),
    },
    measures={"located": Measures(requires_activations=True)},
    requires_activations=lambda config: bool(config.section(Distraction).locate.run),
    white_box_work="Locating (`--locate`)",
    across_models={"Mean pull of the distractors": ("distraction", "pull")},
    report=Section(
        "Do irrelevant numbers drag the answers?",
        background="Each prompt is asked clean, which is as it stands, and with a distractor, a "
        "piece of text that holds an irrelevant number. Each kind of distractor is tried twice, "
        "with a low number and with a high one.",
        overview=Overview(
            "The gate",
            "Each row is one kind of distractor, a text with an irrelevant number. A pull of 0 "
            "ignores that number, and 1 copies it. Lost is the drop in the share of right answers.",
            headers={"result": "gate", "lost": "lost"},
            opens_the_page=True,
        ),
        methods="We added distractors (cf. Shi et al., 2023) of the kinds {{ "
        "tables.distraction.kind.unique() | listed }} to each prompt, once with a low and once "
        "with a high number, and read the answer of each "
        "{{ 'sampled' if tables.distraction[['sampled', 'unsteady']].max().max() else 'greedy' }} "
        "reply by fixed "
        "rules or, where those could not tell, had a model point at one of the reply's own "
        "numbers. Pull is the change in that answer, clamped between the two numbers, over the "
        "change in the number, "
        "on a {{ 'signed log' if config.distraction.prompts else 'quantile' }} scale."
        "{% if 'distraction_heads' in tables %} We ranked attention heads by a gradient estimate "
        "on training prompts, and confirmed the best by activation patching (Vig et al., 2020) "
        "on held-out ones, against random heads.{% endif %}",
        main_figure="distraction",
        answers="distraction_answers",
        subject=subject,
        tables=("distraction_worst", "distraction_wordings", "distraction_change", "gate"),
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
            "value. A flat line is an immune model. Both axes are in steps of the usual distance. "
            "A dotted line is what the same text does with no number in it.",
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

"""The comparison experiment's settings, figures, model jobs and claims."""

from collections.abc import Iterator
from typing import Annotated, Literal

from msgspec import Meta

from numlens.config import Comparing, Config
from numlens.experiments.declaration import (
    Chart,
    Experiment,
    Figure,
    ModelJob,
    Section,
    Work,
)
from numlens.experiments.probing.spec import Probing
from numlens.settings import SOME, UNIQUE, Attributes, Count, Doses, Settings, Several, Text

ROLES = ("first", "second")

WordingName = Literal["question", "examples", "completion", "authors"]


class Wording(Settings, frozen=True):
    instruction: str = "Answer Yes or No."
    yes_word: Text = "Yes"
    no_word: Text = "No"


class Edits(Settings, frozen=True):
    pairs: Several = 100
    layers: Count = 16
    doses: Doses = (-3, -2, -1, 1, 2, 3)
    controls: Count = 19


class Comparison(Settings, frozen=True):
    attributes: Attributes | None = None
    pairs: Annotated[int, Meta(ge=25, le=1_000_000)] = 5000
    wordings: Annotated[tuple[WordingName, ...], SOME, UNIQUE] = (
        "question",
        "examples",
        "completion",
    )
    wording_pairs: Several = 100
    wording: Wording = Wording()
    filters: tuple[Literal["knowledge", "correctness"], ...] = ("knowledge", "correctness")
    edits: Edits = Edits()


class Compared(Settings, frozen=True):
    """One attribute's questions: for its value, which some prompts state, and for an order."""

    question: str
    comparison: Comparing


class Judging(Settings, frozen=True):
    """What decides the gate and the filters."""

    transform: str
    filters: tuple[str, ...]


def compared(config: Config) -> dict[str, Compared]:
    """Return each attribute that can be compared, within those asked for."""
    able = {
        n: Compared(a.question, a.comparison) for n, a in config.selected().items() if a.comparison
    }
    return {n: able[n] for n in config.section(Comparison).attributes or () if n in able} or able


def judging(config: Config) -> Judging:
    return Judging(config.section(Probing).transform, config.section(Comparison).filters)


def _wording_work(config: Config) -> Iterator[Work]:
    settings = config.section(Comparison)
    yield Work(4 * len(settings.wordings) * settings.wording_pairs * len(compared(config)), 13)


def _main_work(config: Config) -> Iterator[Work]:
    """A pair is asked in two orders and two polarities, and a fifth of them twice."""
    pairs = config.section(Comparison).pairs * len(compared(config))
    yield from (Work(round(4.8 * pairs), 20), Work(6 * pairs, 0))


def _edit_work(config: Config, *, dev: bool) -> Iterator[Work]:
    edits = config.section(Comparison).edits
    each = 2 * edits.layers if dev else len(edits.doses) * edits.layers + edits.controls + 1
    yield Work(2 * edits.pairs * (each + 1) * len(compared(config)), 10)


def problems(config: Config) -> Iterator[str]:
    if not compared(config):
        yield (
            "No selected attribute can be compared. Give one a `comparison` in "
            "`attribute_catalog`, or remove comparison from `experiments`."
        )
    wordings = config.section(Comparison).wordings
    for name, entry in compared(config).items():
        optional = {"completion": entry.comparison.completion, "authors": entry.comparison.authors}
        if not any(optional.get(wording, True) for wording in wordings):
            yield (
                f"`comparison.wordings` has only {' and '.join(wordings)}, and {name} has no "
                f"{' or '.join(f'`{wording}`' for wording in wordings)}."
            )


EXPERIMENT = Experiment(
    order=6,
    settings=Comparison,
    problems=problems,
    model_jobs={
        "try_wordings": ModelJob(work=_wording_work),
        # Each pair is asked in two orders, and read at both names and at the end.
        "compare": ModelJob(
            lambda _: ["comparison"],
            lambda config, _: 6 * config.section(Comparison).pairs * len(compared(config)),
            _main_work,
        ),
        "try_edit_layers": ModelJob(work=lambda config: _edit_work(config, dev=True)),
        "intervene": ModelJob(work=lambda config: _edit_work(config, dev=False)),
    },
    claims=True,
    across_models={"Mean paired accuracy of comparisons": ("comparison", "accuracy_paired")},
    report=Section(
        "Can the model compare two entities, and does it use the direction that carries their "
        "values?",
        background="The model is asked, say, which of two people was born first, with the names in "
        "both orders. Paired accuracy is how often it leans the right way when they "
        "change places, and chance is 0.5. Only if it can compare is one name's hidden "
        "state edited, to see whether the answer follows.",
        methods="Following El-Shangiti et al. (2024), we asked the model to compare pairs of "
        "entities in both orders, in the wording that was best on dev, and scored a "
        "pair as right if swapping the names moved the log-odds in the right direction. "
        "Where the lower bound of that accuracy exceeded 0.7, we edited one name's "
        "state along its first partial least squares direction, against {{ "
        "config.comparison.edits.controls }} control directions.",
        main_figure="comparison",
    ),
    figures={
        "comparison": Figure(
            "Competence at comparing",
            "A pair is right if the model leans the right way when the names change places, which "
            "cancels a liking for one word. Raw accuracy scores each answer alone. Unless the "
            "whole 95% interval of paired accuracy lies above 0.7, and both names are read, "
            "nothing is edited.",
        ),
        "comparison_steps": Figure(
            "Where comparing breaks down",
            "Knowing is how often the model's own answers for the two values are in the right "
            "order. Comparing is paired accuracy, with both values stated in the prompt and then "
            "without. Answering is raw accuracy. The first step at or under 0.7 is the one that "
            "fails.",
        ),
        "comparison_errors": Figure(
            "Comparison errors",
            "Gaps are on the quantile scale. Raw accuracy near 1 in one order and near 0 in the "
            "other means that the model gives the same word whatever it is asked.",
        ),
        "comparison_probes": Figure(
            "Probes in comparisons",
            "Five-component PLS from each name's last token to its value, and from the prompt's "
            "last token to the right answer, for which chance is 0.5.",
            charts=(
                Chart(
                    "lines",
                    "layer",
                    "score",
                    "read",
                    choose={"attribute": ("attribute",)},
                    hover=("n",),
                ),
            ),
        ),
        "comparison_edits": Figure(
            "Editing a comparison",
            "The paper counts answers that any dose changes, which mere damage also does. The "
            "other two panels count only movement in the predicted direction. Controls run at the "
            "layer chosen on dev.",
            tables=("comparison_edits", "comparison"),
        ),
    },
)

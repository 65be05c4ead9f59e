"""The probing experiment's settings, figures, model jobs and claims."""

from collections.abc import Iterator
from importlib import import_module
from itertools import combinations
from typing import Annotated, Literal

from msgspec import Meta

from numlens.config import Config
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
from numlens.limits import FEW_TESTED, FEW_TRAINED
from numlens.lm.settings import Reading
from numlens.settings import SOME, UNIQUE, Count, Name, Pairs, Settings


class Probing(Settings, frozen=True):
    settings: Annotated[tuple[Literal["question", "isolated"], ...], SOME, UNIQUE] = (
        "question",
        "isolated",
    )
    max_rank: Annotated[int, Meta(ge=1, le=1000)] = 50
    transform: Literal["quantile", "identity", "log", "yeo-johnson"] = "quantile"
    top_pairs: Count = 5
    top_ranks: Count = 3
    pairs: Pairs = (("birth_year", "work_start"), ("area", "population"))
    threads: Count = 1
    kind: Name = "pls"
    position: Literal["last", "entity", "mean"] = "last"
    cross_validate: bool | None = None

    @property
    def main_setting(self) -> str:
        return "question" if "question" in self.settings else "isolated"


def prompt_settings(config: Config) -> tuple[str, ...]:
    return config.section(Probing).settings


def cross_validation(config: Config) -> bool | None:
    """None leaves it to the size of the table. A test source of its own is never mixed in."""
    asked = config.section(Probing).cross_validate
    return asked if config.data.fit == config.data.test else False


def reading(config: Config, setting: str = "question") -> Reading | None:
    """Return where probes read, unless that is the last token."""
    position, asked = config.section(Probing).position, setting == "question"
    if position == "last" or (position == "entity" and not asked):
        return None
    questions = config.questions() if asked else dict.fromkeys(config.attributes, "{entity}")
    return Reading(position, questions)


def problems(config: Config) -> Iterator[str]:
    if config.section(Probing).cross_validate and config.data.fit != config.data.test:
        yield "`probes.cross_validate` needs one source: set `data.fit` and `data.test` alike."
    if (kind := config.section(Probing).kind) != Probing().kind:
        kinds = import_module("numlens.analysis.kinds").KINDS  # NumPy would slow every dry run
        if kind not in kinds:
            yield f"`probes.kind`: {kind!r} is not one of {', '.join(kinds)}."


def drawn_pairs(config: Config) -> list[list[str]]:
    """Return those asked for if any is selected, else some of one class."""
    classes = config.classes()
    asked = [list(pair) for pair in config.section(Probing).pairs if set(pair) <= set(classes)]
    alike = [[a, b] for a, b in combinations(classes, 2) if classes[a] == classes[b]]
    return asked or alike[:2] or [[name, name] for name in list(classes)[:4]]


def probe_operations(config: Config, hidden: int) -> float:
    """Return the cost of fitting one attribute's probes at one layer, and scoring them on dev."""
    sizes, ranks = config.data.sizes, config.section(Probing).max_rank
    gram = sizes.train * hidden * min(sizes.train, hidden)
    return gram + 400 * (sizes.train + sizes.dev) * hidden + 5e6 * ranks


def _fit_operations(config: Config, layers: int, hidden: int) -> float:
    return len(config.attributes) * layers * probe_operations(config, hidden)


def _correlate_operations(config: Config, layers: int, hidden: int) -> float:
    attributes, ranks = len(config.attributes), config.section(Probing).max_rank
    each_prediction = 2.5 * hidden + config.statistics.permutations + 1500
    each_cell = config.data.sizes.test * ranks * each_prediction + 7e7
    return layers * attributes**2 * each_cell + 4 * attributes * probe_operations(config, hidden)


def _summarise_operations(config: Config, layers: int, hidden: int) -> float:
    sizes, attributes = config.data.sizes, len(config.attributes)
    if (crossed := cross_validation(config)) is None:
        crossed = sizes.test < FEW_TESTED or sizes.train < FEW_TRAINED
    fits, scored = (15 * layers + 40, config.most_facts()) if crossed else (8, sizes.test)
    each_cell = scored * (3300 * hidden + 4000 * config.statistics.bootstrap)
    return attributes * fits * probe_operations(config, hidden) + attributes**2 * each_cell


EXPERIMENT = Experiment(
    order=2,
    settings=Probing,
    section="probes",
    problems=problems,
    model_jobs={
        "capture": ModelJob(
            prompt_settings,
            lambda _, facts: facts,
            lambda config: [Work(config.most_facts() * len(config.attributes), 3)],
        )
    },
    operations={
        "fit_probes": _fit_operations,
        "correlate_probes": _correlate_operations,
        "summarise_probes": _summarise_operations,
    },
    measures=dict.fromkeys(["probing", "entities", "cross_check"], Measures(prompt_settings)),
    claims=True,
    resamples=lambda config, _: {f"{s}/resamples": s for s in prompt_settings(config)},
    across_models={
        "Mean within-attribute |r|": ("prompt_specificity", "within_mean"),
        "Mean inter-attribute |r|": ("prompt_specificity", "inter_mean"),
    },
    report=Section(
        "Can an entity's numbers be read from inside the model, and do they get mixed up?",
        background="As a model reads a prompt, each of its layers holds a list of numbers, its "
        "hidden state. A probe is a linear model that is fitted to read one attribute, "
        "such as a birth year, from that state. It is then tried on entities that it "
        "has not seen. r is the rank correlation of its predictions with the truth: 1 is "
        "perfect, and 0 is no better than chance. A probe that also reads another "
        "attribute shows that the two are tangled, in the model or already in the data.",
        methods="Following Takagi et al. (2025), we read each layer's hidden state at {{ "
        "{'last': 'the last token of the prompt', 'entity': 'the last token of the "
        "name', 'mean': 'the tokens of the name, averaged'}[config.probes.position] }}, "
        "and fitted a {{ 'partial least squares (Wold et al., 2001)' if "
        "config.probes.kind == 'pls' else 'ridge regression' }} probe for each "
        "attribute and layer, on values under the {{ config.probes.transform }} "
        "transform. We report Spearman correlations on held-out entities, averaged over "
        "the {{ config.probes.top_pairs }} probes that were best on dev. {% if "
        "tables.cross_attribute.cross_validated.any() %}As the "
        "table is small, they come from nested cross-validation by entity. {% endif "
        "%}Intervals come from {{ config.statistics.bootstrap }} resamples of the "
        "entities, and baselines from {{ config.statistics.shuffles }} probes fitted to "
        "shuffled values.{% if tables.baselines.covariates.notna().any() %} A probe also had to "
        "beat a ridge regression on the covariates alone, and to keep a positive partial "
        "correlation with them held fixed.{% endif %}",
        main_figure="cross_attribute",
        open_tables={"worst_misses": "The entities for which the probes miss most"},
        opening="A probe is a linear model that reads a number from the hidden state, which a "
        "layer of the model holds as it reads a prompt.",
        overview=Overview(
            "Which attributes get mixed up?",
            "Contamination is how closely a probe's predictions follow the other attribute once "
            "its own is held fixed, as a rank correlation from −1 to 1. Noisy labels, which are "
            "errors in the true values, would give some too, so a pair is mixed up only if it is "
            "clearly beyond that. Each pair is given in both directions. Those that are judged "
            "come first (the setting probes.pairs chooses them), then the most contaminated.",
            headers={
                "source": "Probe for",
                "target": "Other attribute",
                "contamination": "Contami\N{SOFT HYPHEN}nation",
                "noise_contamination": "From noisy labels",
                "mixed": "Pair mixed up?",
            },
        ),
    ),
    figures={
        "natural_correlations": Figure(
            "Natural correlations on the test set",
            "How the true values correlate, before any model sees them. A probe for one attribute "
            "inherits this much of another for free.",
        ),
        "natural_correlations_all": Figure(
            "Natural correlations on all entities",
            "The same over every entity that has both values, used or not. A gap from the test "
            "set's figure shows how far that set is unusual.",
            tables=("natural_correlations",),
            options=lambda _: {"sample": "all"},
            module="natural_correlations",
        ),
        "dev_r2": Figure(
            "Readability by layer",
            "Dev R² of each layer's best rank. A curve starts at the first layer whose states "
            "differ between entities.",
            charts=(
                Chart(
                    "lines",
                    "layer",
                    "r2",
                    "attribute",
                    choose={"prompt": ("setting",)},
                    hover=("rank",),
                ),
            ),
        ),
        "components": Figure(
            "The first two PLS components",
            "Each point is a test entity. Colour that changes from left to right means that the "
            "first component orders entities by value.",
            charts=(
                Chart(
                    "points",
                    "first",
                    "second",
                    "quantile",
                    choose={"prompt": ("setting",), "attribute": ("attribute",)},
                    hover=("name", "value"),
                ),
            ),
        ),
        "cross_attribute": Figure(
            "What each probe reads",
            "A row is one attribute's probe, and a column is the attribute whose prompts and "
            "values it is tried on. Cells off the diagonal include what natural correlations "
            "explain. A probe marked weak does not beat its baselines, and so gets no stars.",
            charts=(
                Chart(
                    "heatmap",
                    "target",
                    "source",
                    "rho",
                    choose={"prompt": ("setting",)},
                    hover=("low", "high", "n", "beats_baselines"),
                ),
            ),
        ),
        "prompt_specificity": Figure(
            "Question against name alone",
            "Mean |r| on and off the diagonal of what each probe reads. Bars are the spread over "
            "cells, not an interval.",
        ),
        "layerwise": Figure(
            "Fidelity and contamination by layer",
            "Fidelity is what the probe reads of its own attribute with the other held fixed. "
            "Contamination is what it reads of the other with its own held fixed. Bands are 95% "
            "intervals. Separate storage also produces contamination, so read this with the "
            "overlap figure.",
            options=lambda config: {"pairs": drawn_pairs(config)},
            charts=(
                Chart(
                    "lines",
                    "layer",
                    ("fidelity", "contamination"),
                    choose={"prompt": ("setting",), "pair": ("source", "target")},
                    hover=("n_both",),
                ),
                Chart(
                    "heatmap",
                    "target",
                    "source",
                    "contamination",
                    choose={"prompt": ("setting",), "layer": ("layer",)},
                    hover=("fidelity", "n_both"),
                ),
            ),
        ),
        "maximised": Figure(
            "Largest correlations",
            "Layers and ranks are picked on the test set here, which inflates every cell. Only "
            "marked cells exceed what the same picking finds in permuted data. Where the largest "
            "values differ in sign they cancel, and the table's magnitude column gives their "
            "size.",
        ),
        "baselines": Figure(
            "Baselines",
            "A probe shows knowledge only as far as it beats the letters of the name, any "
            "covariates and shuffled labels. Bars are 95% intervals, and for shuffled labels "
            "they reach the 95th centile.",
        ),
        "predictions": Figure(
            "Each entity's prediction",
            "A point is an entity that its probe was not fitted on. Those on the diagonal are read "
            "rightly. Hover over one for its name; the saved figure names the worst.",
            charts=(
                Chart(
                    "points",
                    "truth",
                    "predicted",
                    "error",
                    choose={"attribute": ("attribute",)},
                    hover=("name", "truth", "predicted", "answered", "known"),
                ),
            ),
        ),
        "groups": Figure(
            "For whom the probes work",
            "The best probe's r within each group of entities, with its 95% interval. A group "
            "whose values are alike leaves little to rank, so see its mean error in the table "
            "too. A group of under 20 entities has no estimate.",
        ),
        "probing_change": Figure(
            "Which model's probes read more",
            "Each model's r less the first model's, on the same entities. An interval that leaves "
            "out zero shows a difference.",
        ),
        "amplification": Figure(
            "Amplification",
            "To the right of zero, a probe ties two attributes together more tightly than the "
            "data does. The 95% intervals hold for all cells at once. A probe marked as too weak "
            "would fall to the left however the model stored the two.",
        ),
        "controlled": Figure(
            "Several confounders at once",
            "The paper holds one attribute fixed. Where holding all the others and the covariates "
            "moves a point, one of those accounted for part of it.",
            tables=("controlled", "cross_attribute"),
        ),
    },
)

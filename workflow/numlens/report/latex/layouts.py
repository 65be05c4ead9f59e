"""What each LaTeX table shows. The CSV of the same name has all the rest."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Literal

import pandas as pd

from numlens.report.sentences import main_rows
from numlens.report.units import pulled_answers, steered_answers

INTERVAL = ("low", "high")
MOST_MEASURES = 5  # of a table that has no layout


@dataclass(frozen=True)
class Field:
    """A column of the LaTeX table, made from one or more of the CSV's."""

    columns: list[str]
    header: str = ""  # by default, that of its first column
    form: Literal["text", "number", "precise", "share", "count", "p"] = "number"
    interval: tuple[str, str] | None = None
    between: str = " → "
    line_length: int = 30


@dataclass(frozen=True)
class Layout:
    caption: str
    fields: Sequence[Field]
    groups: list[str] = field(default_factory=lambda: ["model"])  # whose values head the rows
    rows: Callable[..., pd.DataFrame] = lambda table: table
    also_reads: tuple[str, ...] = ()  # further tables for `rows`


def plain_layout(table: pd.DataFrame, name: str) -> Layout:
    """Show the columns that name a row, and the first measures."""
    measures = list(table.select_dtypes("number"))
    leading = table.columns[: table.columns.get_loc(measures[0])] if measures else table.columns
    fields = [Field([column], form="text") for column in leading if column != "model"]
    for column in measures[:MOST_MEASURES]:
        is_whole = pd.api.types.is_integer_dtype(table[column])
        is_p = "p" in column.split("_")
        fields.append(Field([column], form="p" if is_p else "count" if is_whole else "number"))
    return Layout(f"{name.replace('_', ' ').capitalize() or 'Results'}.", fields)


def _same_entities(table: pd.DataFrame) -> pd.DataFrame:
    table = main_rows(table)
    return table[(table["source"] == table["target"]) | table["contamination"].notna()]


def _steered(table: pd.DataFrame, doses: pd.DataFrame) -> pd.DataFrame:
    return table[table["direction"] != "control"].merge(steered_answers(doses), how="left")


def _pulled(table: pd.DataFrame, answers: pd.DataFrame) -> pd.DataFrame:
    return table.merge(pulled_answers(answers), how="left")


def _tested(claims: pd.DataFrame) -> pd.DataFrame:
    tested = claims[claims["verdict"] != "not tested"]
    return tested.assign(claim=tested["claim"] + " (" + tested["measure"] + ")")


def _estimate(column: str, header: str = "", stem: str = "") -> Field:
    return Field([column], header, interval=(f"{stem}_low", f"{stem}_high") if stem else INTERVAL)


ATTRIBUTE, COUNT = Field(["attribute"], form="text"), Field(["n"], form="count")
PROBE_AND_TARGET = Field(["source", "target"], "Probe → target", "text")
BRACKETS = "Brackets are 95% intervals."

LAYOUTS = {
    "natural_correlations": Layout(
        f"Spearman correlations of the true values. {BRACKETS} p is corrected by Holm's method.",
        [
            Field(["a", "b"], "Attributes", "text", between=", "),
            _estimate("rho", "r"),
            Field(["p_holm"], "p", "p"),
            COUNT,
        ],
        groups=["sample"],
        rows=lambda table: table.dropna(subset="rho"),
    ),
    "cross_attribute": Layout(
        "What each probe reads, for attributes of the same entities. r is the Spearman correlation "
        "of its readings with the target. Fidelity is that with its own attribute when the target "
        "is held fixed, and contamination that with the target when its own is held fixed. "
        f"Those two rest on the n entities that have both attributes. {BRACKETS}",
        [
            PROBE_AND_TARGET,
            _estimate("rho", "r"),
            _estimate("fidelity", stem="fidelity"),
            _estimate("contamination", stem="contamination"),
            Field(["n_both"], "n", "count"),
        ],
        groups=["model", "setting"],
        rows=_same_entities,
    ),
    "prompt_specificity": Layout(
        "Absolute Spearman correlation of a probe's readings with its own attribute (within) and "
        "with each other attribute (inter), as mean ± standard deviation over attributes or pairs.",
        [
            Field(["model"], form="text", line_length=22),
            Field(["within_mean", "within_sd"], "Within", "precise", between=" ± "),
            Field(["inter_mean", "inter_sd"], "Inter", "precise", between=" ± "),
        ],
        groups=["setting"],
    ),
    "baselines": Layout(
        "Spearman correlation of each probe's readings with the truth, beside that of a probe on "
        "the name's spelling and the 95th centile of |r| for probes fitted to shuffled labels. "
        f"{BRACKETS}",
        [
            ATTRIBUTE,
            _estimate("rho", "Probe"),
            Field(["spelling"]),
            Field(["shuffled_95"], "Shuffled"),
            COUNT,
        ],
        groups=["model", "setting"],
    ),
    "amplification": Layout(
        "Spearman correlation of a probe with another attribute, beside that of the two attributes "
        "in the data. The excess is taken in the direction of the data's, and its 95% intervals "
        "hold for all pairs at once.",
        [
            PROBE_AND_TARGET,
            Field(["rho"], "Probe"),
            Field(["natural"], "Data"),
            _estimate("amplification", "Excess"),
            Field(["verdict"], form="text"),
        ],
        groups=["model", "setting"],
        rows=main_rows,
    ),
    "fewshot": Layout(
        "Spearman correlation of the answer with the mean of the examples, when the true value is "
        "held fixed. Narrow examples come from neighbouring values, and give a far higher r than "
        f"wide ones. {BRACKETS}",
        [ATTRIBUTE, Field(["shots"], form="count"), _estimate("rho", "r"), COUNT],
        groups=["model", "diversity"],
        rows=lambda table: table[table["shots"] > 0].replace(
            {"diversity": {kind: f"{kind} examples" for kind in ("narrow", "wide")}}
        ),
    ),
    "pull": Layout(
        "Pull is how far the answer moves when low examples give way to high ones, as a share of "
        "how far the examples moved. With numbers alone, the examples keep their names. The median "
        f"answer is given after low examples and after high ones. {BRACKETS}",
        [
            ATTRIBUTE,
            _estimate("pull"),
            _estimate("pull_numbers", "Numbers alone", "numbers"),
            Field(["answers"], "Median answer", "text"),
            COUNT,
        ],
        rows=_pulled,
        also_reads=("fewshot_answers",),
    ),
    "comparison": Layout(
        "Accuracy at comparing two entities, where chance is .5. Paired accuracy asks whether the "
        "model leans the right way when the names change places, and raw accuracy scores each "
        f"answer alone. {BRACKETS}",
        [
            ATTRIBUTE,
            _estimate("accuracy_paired", "Paired", "paired"),
            _estimate("accuracy", "Raw"),
            Field(["n_pairs"], form="count"),
        ],
    ),
    "steering": Layout(
        "Slope of the answer, in standard deviations for each standard deviation of dose, beside "
        "the mean size of the control directions' slopes. The median answer is given at the lowest "
        f"dose and at the highest. {BRACKETS}",
        [
            Field(["source", "target"], "Steered → asked", "text"),
            _estimate("slope"),
            Field(["control_size"], "Controls"),
            Field(["answers"], "Median answer", "text"),
            COUNT,
        ],
        groups=["model", "direction"],
        rows=_steered,
        also_reads=("steering_doses",),
    ),
    "disentangling": Layout(
        "Slope of the answer against the requested value, both as quantiles, when one attribute "
        "is set. It should be 1 for that attribute, and 0 for the others. Size is the length of "
        f"the edit over that of the state. {BRACKETS}",
        [
            Field(["source", "target"], "Set → asked", "text"),
            Field(["wording"], form="text"),
            _estimate("slope"),
            Field(["error"]),
            Field(["size"]),
            COUNT,
        ],
        groups=["model", "method"],
    ),
    "distraction": Layout(
        "Pull of an irrelevant number, from 0 (immune) to 1 (a copier), by the kind of text that "
        "holds it. Copied is the share of answers that equal the number, and lost the drop in "
        f"the share that are right. {BRACKETS}",
        [
            Field(["kind"], form="text"),
            _estimate("pull"),
            Field(["copied"], form="share"),
            Field(["lost"], "Lost", "share"),
            COUNT,
        ],
    ),
    "repair": Layout(
        "Each measure on held-out prompts, before and after a repair. Brackets are 95% intervals "
        "of the change.",
        [
            Field(["evaluation"], "Prompts", "text"),
            Field(["measure"], form="text"),
            Field(["before"]),
            Field(["after"]),
            _estimate("change"),
            COUNT,
        ],
        groups=["model", "method"],
        rows=lambda table: table.assign(change=table["after"] - table["before"]),
    ),
    "claims": Layout(
        "The claims that this study tests, each with what was measured and the bar that "
        f"it had to clear. {BRACKETS}",
        [
            Field(["claim"], "Claim (measure)", "text", line_length=44),
            _estimate("measured"),
            Field(["bar"]),
            Field(["verdict"], form="text"),
        ],
        rows=_tested,
    ),
}

"""The steering experiment's tables."""

from typing import TYPE_CHECKING

from numlens.tables import BRACKETS, COUNT, Field, Layout, Table, estimate
from numlens.vocabulary import from_to

if TYPE_CHECKING:
    import pandas as pd

STEERED = {"source": "steered along", "target": "asked about"}


def median_answers(curve: "pd.DataFrame") -> str | None:
    """Word the median answer at one curve's lowest dose and at its highest."""
    return from_to(curve.sort_values("dose")["median_answer"].iloc[[0, -1]], curve)


def _steered(table: "pd.DataFrame", doses: "pd.DataFrame") -> "pd.DataFrame":
    keys, table = ["model", "source", "target", "direction"], table[table["direction"] != "control"]
    worded = {key: median_answers(curve) for key, curve in doses.groupby(keys)}
    return table.assign(answers=[worded.get(key) for key in table[keys].itertuples(index=False)])


TABLES = [
    Table(
        "steering",
        "The slope of the answer against the dose. excess is over control_size, matched is "
        "the worst-case slope at the controls' dose, and displacement a unit dose over the "
        "state's length.",
        keys="model source target direction",
        columns="slope parsed_min worst_low worst_high layer n_controls control_size control_bar "
        "excess matched displacement",
        part="steering",
        headers=STEERED,
        latex=Layout(
            "Slope of the answer, in standard deviations for each standard deviation of dose, "
            "beside the mean size of the control directions' slopes. The median answer is given "
            f"at the lowest dose and at the highest. {BRACKETS}",
            [
                Field(["source", "target"], "Steered → asked", "text"),
                estimate("slope"),
                Field(["control_size"], "Controls"),
                Field(["answers"], "Median answer", "text"),
                COUNT,
            ],
            groups=["model", "direction"],
            rows=_steered,
            also_reads=("steering_doses",),
        ),
    ),
    Table(
        "steering_doses",
        "The change of the answer at each dose.",
        keys="model source target direction dose",
        columns="change median_answer",
        part="steering",
        headers=STEERED | {"dose": "dose (SD)", "change": "change of the answer (SD)"},
    ),
    Table(
        "steering_layers",
        "The slope at each layer, on dev.",
        keys="model source layer",
        columns="slope",
        part="steering",
    ),
    Table(
        "steering_controls",
        "Each control direction's slope.",
        keys="model source target control",
        columns="slope",
        part="steering",
    ),
]

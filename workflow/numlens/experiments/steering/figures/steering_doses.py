"""Dose-response curves of the answers about the steered attribute and the entity's others."""

import pandas as pd
from matplotlib.figure import Figure

from numlens.figures.layout import facets, finish
from numlens.figures.plots import lines
from numlens.figures.theme import GREY, styles
from numlens.vocabulary import in_unit, label

CONTROLS = "mean of the controls"


def draw(table: pd.DataFrame) -> Figure:
    control = (table["direction"] == "control") & (table["source"] == table["target"])
    real = table[table["direction"] == "pls"].assign(curve=table["target"].map(label))
    looks = styles(real["curve"]) | {CONTROLS: {"color": GREY, "marker": "."}}
    table = pd.concat([real, table[control].drop(columns=["low", "high"]).assign(curve=CONTROLS)])
    table["steered"] = "steering " + table["source"]
    title = "Answers under each dose of the PLS direction"
    figure, panels = facets(table, title, rows="model", columns="steered", size=(2.7, 2.6))
    for ax, part in panels:
        lines(ax, part, x="dose", y="change", hue="curve", looks=looks)
        intended = part[(part["direction"] == "pls") & (part["source"] == part["target"])]
        ax.set_title("\n".join([ax.get_title(), *_median_answers(intended)]))
    return finish(figure, x="dose (SD)", y="change of the answer (SD)")


def _median_answers(curve: pd.DataFrame) -> list[str]:
    """Describe the median answers at the lowest and the highest dose, in the attribute's unit."""
    medians = curve.sort_values("dose")["median_answer"]
    if medians.empty or medians.iloc[[0, -1]].isna().any():
        return []
    unit = curve["unit"].iloc[0] if "unit" in curve else ""
    return [f"median {in_unit(medians.iloc[[0, -1]].tolist(), unit)}"]

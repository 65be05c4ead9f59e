"""Dose-response curves of the answers about the steered attribute and the entity's others."""

import pandas as pd
from matplotlib.figure import Figure

from numlens.figures.layout import facets, finish
from numlens.figures.plots import lines
from numlens.figures.theme import GREY, styles
from numlens.vocabulary import in_unit, label

BAR = "within the controls' bar"


def draw(table: pd.DataFrame, slopes: pd.DataFrame) -> Figure:
    own = slopes.query("direction == 'pls' and source == target")
    bars = own.reindex(columns=["model", "source", "control_bar"])
    table = table[table["direction"] == "pls"].merge(bars, how="left")
    table["curve"] = table["target"].map(label)
    looks = styles(table["curve"])
    table["steered"] = "steering " + table["source"]
    title = "Answers under each dose of the PLS direction"
    figure, panels = facets(table, title, rows="model", columns="steered", size=(2.7, 2.6))
    for ax, part in panels:
        lines(ax, part, x="dose", y="change", hue="curve", looks=looks)
        if len(part) and pd.notna(bar := part["control_bar"].iloc[0]):
            doses = pd.Series([part["dose"].min(), 0, part["dose"].max()])
            ax.fill_between(
                doses, -bar * doses, bar * doses, color=GREY, alpha=0.2, lw=0, label=BAR
            )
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

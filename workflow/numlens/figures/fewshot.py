"""Answers against the mean of the examples, by shots (Takagi et al., Figure 5)."""

import pandas as pd
from matplotlib.figure import Figure

from numlens.figures.panels import curve, finish, wrapped, zero_line
from numlens.figures.theme import styles


def draw(table: pd.DataFrame) -> Figure:
    table, looks = table[table["shots"] > 0], styles(table["model"])
    figure, panels = wrapped(table, "Do answers follow the examples?", by="attribute")
    for ax, part in panels:
        zero_line(ax)
        for model, own in part.groupby("model", sort=False):
            curve(ax, own["shots"], own["rho"], model, looks[model], band=(own["low"], own["high"]))
        ax.set_xticks(table["shots"].unique())
    return finish(figure, x="shots", y="r(answer, example mean | truth)")

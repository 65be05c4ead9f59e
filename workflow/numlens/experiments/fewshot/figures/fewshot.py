"""Answers against the mean of the examples, by shots (Takagi et al., Figure 5)."""

import pandas as pd
from matplotlib.figure import Figure

from numlens.figures.layout import finish, wrapped
from numlens.figures.plots import lines
from numlens.figures.theme import styles


def draw(table: pd.DataFrame) -> Figure:
    table, looks = table[table["shots"] > 0], styles(table["model"])
    kind = table["diversity"].iloc[0] if "diversity" in table else "the"
    figure, panels = wrapped(table, f"Do answers follow {kind} examples?", by="attribute")
    for ax, part in panels:
        lines(ax, part, x="shots", y="rho", hue="model", looks=looks)
        ax.set_xticks(table["shots"].unique())
    return finish(figure, x=f"shots ({kind} examples)", y="r(answer, example mean | truth)")

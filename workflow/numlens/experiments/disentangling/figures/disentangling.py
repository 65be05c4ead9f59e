"""Answered against requested changes, for the edited attribute and for those held fixed."""

import pandas as pd
from matplotlib.figure import Figure

from numlens.figures.layout import facets, finish, zero_line
from numlens.figures.theme import GREY, message, styles
from numlens.vocabulary import label

TITLE = "Answered against requested"


def draw(curves: pd.DataFrame) -> Figure:
    if curves.empty:
        return message(TITLE, "No edited answer could be read.")
    names = "set " + curves["source"].map(label)
    if curves["model"].nunique() > 1:
        names = curves["model"] + ": " + names
    looks = styles(curves["target"])
    figure, panels = facets(
        curves.assign(edit=names), TITLE, rows="edit", columns="method", size=(2.2, 2.1)
    )
    for ax, part in panels:
        ax.plot([-1, 1], [-1, 1], color=GREY, linewidth=0.6, zorder=0)
        for target, curve in part.groupby("target", sort=False):
            ax.plot(curve["requested"], curve["answered"], label=label(target), **looks[target])
        zero_line(ax)
    return finish(figure, x="requested change (steps)", y="change of the answer (steps)")

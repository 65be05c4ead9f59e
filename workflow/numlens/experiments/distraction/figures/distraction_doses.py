"""Dose-response curves: the answer's change against the distractor's distance."""

import pandas as pd
from matplotlib.figure import Figure

from numlens.cases.records import Dose
from numlens.figures.layout import finish, wrapped
from numlens.figures.plots import lines
from numlens.figures.theme import GREY, message, styles

TITLE = "Answer against dose"


def draw(table: pd.DataFrame) -> Figure:
    if table.empty:
        return message(TITLE, "The kind “own” has no doses, and no other kind was asked.")
    figure, panels = wrapped(table, TITLE, by="model", size=(4, 2.8))
    looks = styles(table["kind"])
    for ax, part in panels:
        has_number = part["dose"] != Dose.BLANK
        lines(ax, part[has_number], x="shift", y="change", hue="kind", looks=looks)
        for row in part[~has_number].dropna(subset="change").itertuples():
            ax.axhline(row.change, color=looks[row.kind]["color"], linestyle=":", linewidth=1)
        ax.plot([], [], color=GREY, linestyle=":", label="the same text, with no number")
    return finish(figure, x="number less the true value", y="answer less the clean one")

"""Dose-response curves: the answer's change against the distractor's distance."""

import pandas as pd
from matplotlib.figure import Figure

from numlens.figures.layout import finish, wrapped
from numlens.figures.plots import lines
from numlens.figures.theme import message, styles

TITLE = "Answer against dose"


def draw(table: pd.DataFrame) -> Figure:
    if table.empty:
        return message(TITLE, "The kind “own” has no doses, and no other kind was asked.")
    figure, panels = wrapped(table, TITLE, by="model", size=(4, 2.8))
    for ax, part in panels:
        lines(ax, part, x="shift", y="change", hue="kind", looks=styles(table["kind"]))
    return finish(
        figure, x="number less the true value (0: no number)", y="answer less the clean one"
    )

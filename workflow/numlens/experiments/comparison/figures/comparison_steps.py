"""Accuracy at each step of a comparison, from recalling the values to answering."""

import pandas as pd
from matplotlib.figure import Figure

from numlens.figures.plots import dot_panels


def draw(table: pd.DataFrame) -> Figure:
    title, axis = "At which step does comparing fail?", "accuracy (chance 0.5, gate 0.7)"
    return dot_panels(
        table, title, y="step", x="accuracy", hue="attribute", axis=axis, marks=(0.5, 0.7)
    )

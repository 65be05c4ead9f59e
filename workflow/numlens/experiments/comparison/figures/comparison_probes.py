"""Probe scores by layer in comparison prompts (El-Shangiti et al., experiments I and II)."""

import pandas as pd
from matplotlib.figure import Figure

from numlens.figures.layout import facets, finish
from numlens.figures.plots import lines
from numlens.figures.theme import styles
from numlens.vocabulary import VALUES

FLOOR = -1  # a probe fitted on few pairs can score far below zero
NAMES = VALUES["read"]


def draw(table: pd.DataFrame) -> Figure:
    table = table.assign(read=table["read"].map(NAMES)).drop(columns=["low", "high"])
    figure, panels = facets(
        table, "Probes in comparison prompts", rows="model", columns="attribute", size=(2.9, 2.4)
    )
    for ax, part in panels:
        ax.set_title(ax.get_title() + (", filtered" if part["filtered"].all() else ", all pairs"))
        lines(ax, part, x="layer", y="score", hue="read", looks=styles(NAMES.values()))
        ax.set_ylim(max(FLOOR, min(0, table["score"].min())) - 0.05, 1.05)
    cut = f" (cut at {FLOOR})" if table["score"].min() < FLOOR else ""
    return finish(figure, x="layer", y="test R² or accuracy" + cut, whole_x=True)

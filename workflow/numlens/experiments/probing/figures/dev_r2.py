"""Each attribute's probe R² on dev, by layer."""

import pandas as pd
from matplotlib.figure import Figure

from numlens.figures.layout import facets, finish
from numlens.figures.plots import lines
from numlens.figures.theme import styles
from numlens.vocabulary import label

FLOOR = -0.5  # one outlier can send R² on raw values far below zero


def draw(table: pd.DataFrame) -> Figure:
    table = table.assign(attribute=table["attribute"].map(label))
    figure, panels = facets(table, "Dev R² at the best rank", rows="model", columns="setting")
    for ax, part in panels:
        lines(ax, part, x="layer", y="r2", hue="attribute", looks=styles(table["attribute"]))
        ax.set_ylim(max(FLOOR, min(0, table["r2"].min()) - 0.03), 1)
    cut = f" (cut at {FLOOR})" if table["r2"].min() < FLOOR else ""
    return finish(figure, x="layer", y="R²" + cut, whole_x=True)

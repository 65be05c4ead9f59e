"""How well each attribute can be read at each layer."""

import pandas as pd
from matplotlib.figure import Figure

from numlens.figures.panels import curve, facets, finish, zero_line
from numlens.figures.theme import label, styles

FLOOR = -0.5  # one outlier can send R² on raw values far below zero


def draw(table: pd.DataFrame) -> Figure:
    figure, panels = facets(table, "Dev R² at the best rank", rows="model", columns="setting")
    looks = styles(table["attribute"])
    for ax, part in panels:
        zero_line(ax)
        for attribute, own in part.groupby("attribute", sort=False):
            curve(ax, own["layer"], own["r2"], label(attribute), looks[attribute])
        ax.set_ylim(max(FLOOR, min(0, table["r2"].min()) - 0.03), 1)
    cut = f" (cut at {FLOOR})" if table["r2"].min() < FLOOR else ""
    return finish(figure, x="layer", y="R²" + cut, whole_x=True)

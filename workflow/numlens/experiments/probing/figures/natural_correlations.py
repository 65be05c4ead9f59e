"""Correlations in the data itself (Takagi et al., Figures 2 and 7)."""

import pandas as pd
from matplotlib.figure import Figure

from numlens.figures.heatmaps import STAR_KEY, colour_bar, heatmap, stars
from numlens.figures.theme import blank, message


def draw(table: pd.DataFrame, sample: str = "test") -> Figure:
    title = f"Natural correlations, {sample} entities"
    table = table[table["sample"] == sample]
    if table.empty:
        return message(title, "No two attributes of this study belong to one class.")
    groups: list[list[str]] = []
    for a, b in zip(table["a"], table["b"], strict=True):
        joined = [group for group in groups if a in group or b in group]
        merged = list(dict.fromkeys([*(name for group in joined for name in group), a, b]))
        groups = [group for group in groups if group not in joined] + [merged]

    sides = [len(group) - 1 for group in groups]
    figure = blank(
        title, max(3.8, 0.85 * sum(sides) + 1.1 * len(sides) + 1), 0.75 * max(sides) + 1.5
    )
    axes = figure.subplots(1, len(groups), squeeze=False, width_ratios=sides)[0]
    notes = stars(table) + "\nn = " + table["n"].astype(str)
    cells = table.assign(row=table["b"], column=table["a"], value=table["rho"], note=notes)
    for ax, group in zip(axes, groups, strict=True):
        inside = cells[cells["a"].isin(group)]
        heatmap(ax, inside, rows=list(inside["b"].unique()), columns=list(inside["a"].unique()))
        ax.set_ylim(len(group) - 1, len(group) - 1 - max(sides))  # cells of one height
    figure.supxlabel(STAR_KEY, fontsize="small")
    return colour_bar(figure, "Spearman r")

"""The largest correlations over layers and ranks (Takagi et al., Figure 9)."""

import pandas as pd
from matplotlib.figure import Figure

from numlens.figures.heatmaps import STAR_KEY, source_by_target, stars


def draw(table: pd.DataFrame) -> Figure:
    title = "Largest correlations, chosen on test and so optimistic"
    figure = source_by_target(table, title, value="rho", scale="Spearman r", notes=stars(table))
    note = "Opposite signs cancel in a cell, and p tests the mean |r|."
    figure.supxlabel(
        f"{note}\nAgainst permutations that repeat the choice, {STAR_KEY}", fontsize="small"
    )
    return figure

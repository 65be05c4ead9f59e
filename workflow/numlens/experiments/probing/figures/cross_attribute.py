"""Heatmap of each probe's correlation with each attribute (Takagi et al., Figures 3 and 8)."""

import pandas as pd
from matplotlib.figure import Figure

from numlens.figures.heatmaps import STAR_KEY, source_by_target, stars


def draw(table: pd.DataFrame) -> Figure:
    beats = table.get("beats_baselines", pd.Series(True, table.index))
    notes = stars(table).where(beats, "weak")
    figure = source_by_target(
        table, "What each probe reads", value="rho", scale="Spearman r", notes=notes
    )
    weak = "" if beats.all() else "\nweak: this probe does not beat its baselines"
    figure.supxlabel(STAR_KEY + weak, fontsize="small")
    return figure

"""Apparent correlation, fidelity and contamination by layer (Takagi et al., Figures 4 and 10)."""

import pandas as pd
from matplotlib.figure import Figure

from numlens.figures.panels import curve, facets, finish, zero_line
from numlens.figures.theme import main_setting, styles


def draw(table: pd.DataFrame, pairs: list[list[str]]) -> Figure:
    directed = dict.fromkeys(pair for a, b in pairs for pair in ((a, b), (b, a)))
    table, setting = main_setting(table)
    chosen = pd.DataFrame(directed.keys(), columns=["source", "target"]).merge(table)
    chosen["pair"] = chosen["source"] + " → " + chosen["target"]
    title = f"Source → target by layer, {setting} setting"
    figure, panels = facets(chosen, title, rows="model", columns="pair", size=(2.7, 2.3))
    for ax, part in panels:
        zero_line(ax)
        for measure, style in styles(["apparent", "fidelity", "contamination"]).items():
            if part[measure].notna().any():
                curve(ax, part["layer"], part[measure], measure, style)
    return finish(figure, x="layer", y="Spearman r", whole_x=True)

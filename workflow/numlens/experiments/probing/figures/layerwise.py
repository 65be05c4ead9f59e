"""Apparent correlation, fidelity and contamination by layer (Takagi et al., Figures 4 and 10)."""

import pandas as pd
from matplotlib.figure import Figure

from numlens.figures.layout import facets, finish
from numlens.figures.plots import lines
from numlens.figures.theme import main_setting, styles

MEASURES = ["apparent", "fidelity", "contamination"]


def draw(table: pd.DataFrame, pairs: list[list[str]]) -> Figure:
    directed = dict.fromkeys(pair for a, b in pairs for pair in ((a, b), (b, a)))
    table, setting = main_setting(table)
    chosen = pd.DataFrame(directed.keys(), columns=["source", "target"]).merge(table)
    chosen["pair"] = chosen["source"] + " → " + chosen["target"]
    # Tables of format 1 have no intervals.
    long = pd.concat(
        chosen.rename(columns={name: "rho", f"{name}_low": "low", f"{name}_high": "high"}).assign(
            measure=name
        )
        for name in MEASURES
    )
    title = f"Source → target by layer, {setting}"
    figure, panels = facets(long, title, rows="model", columns="pair", size=(2.7, 2.3))
    for ax, part in panels:
        lines(ax, part, x="layer", y="rho", hue="measure", looks=styles(MEASURES))
    return finish(figure, x="layer", y="Spearman r", whole_x=True)

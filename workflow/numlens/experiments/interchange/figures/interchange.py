"""The share of each answer that passes through a subspace, against its rank."""

import pandas as pd
from matplotlib.figure import Figure

from numlens.figures.layout import facets, finish
from numlens.figures.plots import lines
from numlens.figures.theme import GREY, message, styles

TITLE = "Share of the answer that passes through the subspace"
CURVES = {"subspace": "the probe's components", "random": "fitted to shuffled labels"}


def draw(table: pd.DataFrame) -> Figure:
    table = table.query("source == target and group == 'all' and edit in @CURVES")
    if table["share"].isna().all():
        return message(TITLE, "Swapping the whole state is not shown to move any answer.")
    table = table.assign(
        low=table["share_low"], high=table["share_high"], curve=table["edit"].map(CURVES)
    )
    figure, panels = facets(table, TITLE, rows="model", columns="source", size=(3.4, 2.6))
    ranks = sorted(table["rank"].unique())
    for ax, part in panels:
        lines(ax, part, x="rank", y="share", hue="curve", looks=styles(table["curve"]))
        ax.axhline(1, color=GREY, linestyle=":", label="the whole state")
        ax.set_xscale("log")
        ax.set_xticks(ranks, map(str, ranks))
        ax.minorticks_off()
    return finish(figure, x="rank", y="share of the effect")

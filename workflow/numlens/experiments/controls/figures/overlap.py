"""The joint-pattern cosine of each pair of attributes, by layer."""

import pandas as pd
from matplotlib.figure import Figure

from numlens.analysis.overlap import CRITICAL, THRESHOLD
from numlens.figures.layout import finish, wrapped
from numlens.figures.plots import lines
from numlens.figures.theme import NO_PAIRS, message, styles

TITLE = "Are two attributes stored along one direction?"
UNCLEAR = "At no layer do the states clearly move with both attributes of a pair."
NO_COSINE = "The two directions are too faint for a cosine."


def draw(table: pd.DataFrame) -> Figure:
    clear = table.groupby(["a", "b"])["cosine"].transform("count") > 0
    if not clear.any():
        return _without_cosines(table)
    table = table[clear].assign(pair=table["a"] + ", " + table["b"])
    figure, panels = wrapped(table, TITLE, by="pair", size=(2.6, 2))
    looks = styles(table["model"])
    for ax, pair in panels:
        ax.axhspan(-THRESHOLD, THRESHOLD, color="#eeeeee", linewidth=0, label="counts as separate")
        if "noise_cosine" in pair:  # which tables of formats 1 and 2 lack
            noise = pair["noise_cosine"].mean()
            ax.axhline(noise, color="#555555", linestyle=":", label="noisy labels alone")
        lines(ax, pair, x="layer", y="cosine", hue="model", looks=looks, markersize=2)
        ax.set(ylim=(-1.05, 1.05), xlim=(0, table["layer"].max()))
    return finish(figure, x="layer", y="cosine", whole_x=True)


def _without_cosines(table: pd.DataFrame) -> Figure:
    """Draw the two patterns' dot product, which needs far less data than their cosine."""
    table = table.reindex(columns=["model", "a", "b", "layer", "t"])
    if table["t"].isna().all():
        return message(TITLE, UNCLEAR if len(table) else NO_PAIRS)
    table = table.assign(pair=table["a"] + ", " + table["b"])
    figure, panels = wrapped(table, f"{TITLE}\n{NO_COSINE}", by="pair", size=(3.4, 2.4))
    for ax, pair in panels:
        ax.axhspan(-CRITICAL, CRITICAL, color="#eeeeee", linewidth=0, label="could be chance")
        lines(ax, pair, x="layer", y="t", hue="model", looks=styles(table["model"]), markersize=2)
    return finish(figure, x="layer", y="their product (standard errors)", whole_x=True)

"""Dose-response curves of the answers about the steered attribute and the entity's others."""

import pandas as pd
from matplotlib.figure import Figure

from numlens.figures.panels import curve, facets, finish, zero_line
from numlens.figures.theme import GREY, label, styles


def draw(table: pd.DataFrame) -> Figure:
    table = table[table["direction"] != "joint"]
    title = "Answers under each dose of the PLS direction"
    table = table.assign(steered="steering " + table["source"])
    figure, panels = facets(table, title, rows="model", columns="steered", size=(2.5, 2.4))
    looks = styles(table["target"])
    for ax, part in panels:
        zero_line(ax)
        for target, own in part[part["direction"] == "pls"].groupby("target", sort=False):
            band = own["low"], own["high"]
            curve(ax, own["dose"], own["change"], label(target), looks[target], band)
        control = part[(part["direction"] == "control") & (part["source"] == part["target"])]
        style = {"color": GREY, "linestyle": "--"}
        curve(ax, control["dose"], control["change"], "mean of the controls", style)
    return finish(figure, x="dose (SD)", y="change of the answer (SD)")

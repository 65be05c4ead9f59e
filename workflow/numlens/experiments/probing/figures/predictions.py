"""Each entity's predicted value against its true one, with the worst misses named."""

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, NullLocator

from numlens.figures.layout import facets, finish
from numlens.figures.theme import GREY, main_setting, message

TITLE, NAMED = "Predicted against true", 3


def draw(table: pd.DataFrame) -> Figure:
    table, setting = main_setting(table)
    table = table[table["scored"]].dropna(subset="predicted")
    if table.empty:
        return message(TITLE, "No probe could be fitted.")
    figure, panels = facets(
        table,
        f"{TITLE}, {setting}",
        rows="model",
        columns="attribute",
        size=(2.8, 2.6),
        sharey=False,
    )
    for ax, part in ((ax, part) for ax, part in panels if len(part)):
        ax.scatter(part["truth"], part["predicted"], s=7, lw=0, alpha=0.6, rasterized=True)
        low, high = part["truth"].min(), part["truth"].max()
        ax.plot([low, high], [low, high], color=GREY, linewidth=0.6, zorder=0)
        if low >= 0 and part["truth"].quantile(0.9) > 20 * part["truth"].quantile(0.1):
            ax.set_xscale("log")
            ax.set_yscale("log")
            for axis in (ax.xaxis, ax.yaxis):  # the theme reads no label as mathematics
                axis.set_major_formatter(EngFormatter(sep=""))
                axis.set_minor_locator(NullLocator())
        worst = part.nlargest(NAMED, "error")
        for place, miss in enumerate(worst.itertuples(), 1):
            ax.annotate(str(place), (miss.truth, miss.predicted), fontsize="small", weight="bold")
        names = "\n".join(f"{place} {name[:24]}" for place, name in enumerate(worst["name"], 1))
        ax.text(
            0.03, 0.98, names, transform=ax.transAxes, va="top", size="x-small", parse_math=False
        )
    return finish(figure, x="true value", y="probe's prediction")

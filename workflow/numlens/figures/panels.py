"""Grids of panels, and the curves and dot plots that go in them."""

import math
from collections.abc import Sequence
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from numlens.figures.theme import GREY, blank, label, message, styles

Panels = tuple[Figure, list[tuple[Axes, pd.DataFrame]]]


def facets(
    table: pd.DataFrame,
    title: str,
    *,
    rows: str | None = None,
    columns: str | None = None,
    size: tuple[float, float] = (3.2, 2.4),
    sharey: bool = True,
) -> Panels:
    """Return a titled panel, and its part of the table, for each of `rows` and `columns`."""
    down, across = (list(table[key].unique()) if key else [None] for key in (rows, columns))
    figure = blank(title, size[0] * len(across) + 0.8, size[1] * len(down) + 0.8)
    axes = figure.subplots(len(down), len(across), squeeze=False, sharey=sharey)
    panels = []
    for i, row in enumerate(down):
        for j, column in enumerate(across):
            part, names = table, []
            for key, value in ((rows, row), (columns, column)):
                if key:
                    part = part[part[key] == value]
                    names.append(str(value) if key == "model" else label(value))
            axes[i, j].set_title((" · " if size[0] >= 3.2 else "\n").join(names))
            panels.append((axes[i, j], part))
    return figure, panels


def wrapped(
    table: pd.DataFrame, title: str, *, by: str, size: tuple[float, float] = (3, 2.4)
) -> Panels:
    """Return a titled panel for each value of `by`, in rows of at most four."""
    count = table[by].nunique()
    down = math.ceil(count / 4)
    across = math.ceil(count / down)
    figure = blank(title, size[0] * across + 0.8, size[1] * down + 0.9)
    panels: list[tuple[Axes, pd.DataFrame]] = []
    for place, (name, part) in enumerate(table.groupby(by, sort=False)):
        ax = figure.add_subplot(down, across, place + 1, sharey=panels[0][0] if panels else None)
        ax.set_title(name if by == "model" else label(name))
        ax.tick_params(labelleft=place % across == 0)
        panels.append((ax, part))
    return figure, panels


def finish(figure: Figure, *, x: str, y: str, whole_x: bool = False) -> Figure:
    """Label the outer axes, and put one legend below the panels."""
    entries: dict[str, Any] = {}
    for ax in figure.axes:
        place: Any = ax.get_subplotspec()
        ax.set(xlabel=x if place.is_last_row() else "", ylabel=y if place.is_first_col() else "")
        if whole_x:
            ax.xaxis.set_major_locator(MaxNLocator(6, integer=True))
        handles, names = ax.get_legend_handles_labels()
        entries |= dict(zip(names, handles, strict=True))
    if entries:
        room = int(figure.get_figwidth() / (0.6 + 0.07 * max(map(len, entries))))
        figure.legend(entries.values(), entries, loc="outside lower center", ncols=max(room, 1))
    return figure


def zero_line(ax: Axes) -> None:
    ax.axhline(0, color=GREY, linewidth=0.6, zorder=0)


def curve(
    ax: Axes, x: Any, y: Any, name: str, style: dict[str, Any], band: tuple[Any, Any] | None = None
) -> None:
    ax.plot(x, y, label=name, markersize=3.5, markevery=max(1, len(x) // 10), **style)
    if band:
        ax.fill_between(x, *band, color=style["color"], alpha=0.15, linewidth=0)


def mean_sd_by_layer(table: pd.DataFrame, title: str, *, y: str) -> Figure:
    """Draw a panel per model, with a curve and a band of one SD for each `name`."""
    if table["mean"].isna().all():
        return message(title, "Undefined: too few answers hold a number.")
    figure, panels = wrapped(table, title, by="model")
    looks = styles(table["name"])
    for ax, part in panels:
        zero_line(ax)
        for name, own in part.sort_values("layer", kind="stable").groupby("name", sort=False):
            band = own["mean"] - own["sd"], own["mean"] + own["sd"]
            curve(ax, own["layer"], own["mean"], name, looks[name], band)
    return finish(figure, x="layer", y=y, whole_x=True)


def dot_panels(
    table: pd.DataFrame,
    title: str,
    *,
    y: str,
    x: str,
    hue: str,
    axis: str,
    by: str = "model",
    marks: Sequence[float] = (0,),
) -> Figure:
    """Draw a row of points for each `y`, with bars from the `low` to the `high` column."""
    looks, rows = styles(table[hue]), {name: i for i, name in enumerate(table[y].unique())}
    margin = 0.06 * max(len(str(name)) for name in rows) / min(4, table[by].nunique())
    size = 2.8 + margin, len(rows) * (0.14 + 0.07 * len(looks)) + 0.7
    figure, panels = wrapped(table, title, by=by, size=size)
    for ax, part in panels:
        for i, (name, style) in enumerate(looks.items()):
            own = part[part[hue] == name]
            places = own[y].map(rows).astype(float) + 0.7 * ((i + 0.5) / len(looks) - 0.5)
            ax.hlines(places, own["low"], own["high"], color=style["color"], linewidth=1)
            ax.plot(own[x], places, linestyle="", markersize=4.5, label=label(name), **style)
        for mark in marks:
            ax.axvline(mark, color=GREY, linewidth=0.6, zorder=0)
        for row in range(1, len(rows), 2):
            ax.axhspan(row - 0.5, row + 0.5, color="#f3f3f3", linewidth=0, zorder=-1)
        ax.set_yticks(range(len(rows)), [name if y == "model" else label(name) for name in rows])
        ax.set_ylim(len(rows) - 0.5, -0.5)
    limits = [limit for ax, _ in panels for limit in ax.get_xlim()]
    for ax, _ in panels:
        ax.set_xlim(min(limits), max(limits))
    return finish(figure, x=axis, y="")

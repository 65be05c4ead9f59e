"""Grids of panels, with one legend below them."""

import math
from collections.abc import Mapping
from typing import Any

import matplotlib
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from numlens.figures.theme import GREY, blank
from numlens.vocabulary import label

Panels = tuple[Figure, list[tuple[Axes, pd.DataFrame]]]
WIDEST = 12.1  # inches of panels in a row, beyond which they could not be read on a page


def facets(
    table: pd.DataFrame,
    title: str,
    *,
    rows: str | None = None,
    columns: str | None = None,
    size: tuple[float, float] = (3.2, 2.4),
    sharey: bool = True,
) -> Panels:
    """Return a titled panel, and its part of the table, for each of `rows` and `columns`.

    Columns that are too many for one line go on to the next.
    """
    down, across = (list(table[key].unique()) if key else [None] for key in (rows, columns))
    lines, per_line = _grid(len(across), most=max(1, min(4, int(WIDEST / size[0]))))
    figure = blank(title, size[0] * per_line + 0.8, size[1] * lines * len(down) + 0.8)
    grid = figure.add_gridspec(lines * len(down), per_line)
    panels: list[tuple[Axes, pd.DataFrame]] = []
    for i, row in enumerate(down):
        for j, column in enumerate(across):
            part, names = table, []
            for key, value in ((rows, row), (columns, column)):
                if key:
                    part = part[part[key] == value]
                    names.append(label(value, key))
            shared = panels[0][0] if sharey and panels else None
            ax = figure.add_subplot(grid[i * lines + j // per_line, j % per_line], sharey=shared)
            ax.set_title((" · " if size[0] >= 3.2 else "\n").join(names))
            ax.tick_params(labelleft=not sharey or j % per_line == 0)
            panels.append((ax, part))
    return figure, panels


def wrapped(
    table: pd.DataFrame, title: str, *, by: str, size: tuple[float, float] = (3, 2.4)
) -> Panels:
    """Return a titled panel for each value of `by`, in lines of at most four."""
    down, across = _grid(table[by].nunique(), most=4)
    figure = blank(title, size[0] * across + 0.8, size[1] * down + 0.9)
    panels: list[tuple[Axes, pd.DataFrame]] = []
    for place, (name, part) in enumerate(table.groupby(by, sort=False)):
        ax = figure.add_subplot(down, across, place + 1, sharey=panels[0][0] if panels else None)
        ax.set_title(label(name, by))
        ax.tick_params(labelleft=place % across == 0)
        panels.append((ax, part))
    return figure, panels


def _grid(count: int, *, most: int) -> tuple[int, int]:
    lines = math.ceil(count / most)
    return lines, math.ceil(count / lines)


def is_lowest(ax: Axes) -> bool:
    """Say whether no panel lies below this one."""
    place: Any = ax.get_subplotspec()
    others: list[Any] = [other.get_subplotspec() for other in ax.figure.axes]
    return not any(
        other.colspan == place.colspan and other.rowspan.start > place.rowspan.start
        for other in others
    )


def finish(figure: Figure, *, x: str, y: str, whole_x: bool = False) -> Figure:
    """Label the outer axes, and put one legend below the panels."""
    entries: dict[str, Any] = {}
    for ax in figure.axes:
        place: Any = ax.get_subplotspec()
        ax.set(xlabel=x if is_lowest(ax) else "", ylabel=y if place.is_first_col() else "")
        if whole_x:
            ax.xaxis.set_major_locator(MaxNLocator(6, integer=True))
        handles, names = ax.get_legend_handles_labels()
        entries |= dict(zip(names, handles, strict=True))
        if legend := ax.get_legend():
            legend.remove()
    if entries:
        legend_below(figure, entries)
    return figure


def legend_below(figure: Figure, entries: Mapping[str, Any]) -> int:
    """Add a legend of `entries` (name to handle), and return its line count."""
    ems = 3.2 + 0.55 * max(map(len, entries))
    room = int(72 * figure.get_figwidth() / (ems * matplotlib.rcParams["font.size"]))
    figure.legend(entries.values(), entries, loc="outside lower center", ncols=max(room, 1))
    return math.ceil(len(entries) / max(room, 1))


def zero_line(ax: Axes) -> None:
    ax.axhline(0, color=GREY, linewidth=0.6, zorder=0)

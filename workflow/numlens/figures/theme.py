"""One look for every figure, and the layouts that they share."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import cycle
from typing import Any

import matplotlib
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

# Okabe and Ito's colours, which stay apart under the common kinds of colour blindness.
COLOURS = ["#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9", "#000000", "#8C7A00"]
MARKERS = "osD^vPX*h"
GREY = "#777777"


def apply_theme() -> None:
    matplotlib.rcParams.update(
        {
            "axes.spines.top": False,
            "axes.spines.right": False,
            "axes.titlesize": 9,
            "axes.labelsize": 9,
            "figure.titlesize": 10.5,
            "font.size": 8.5,
            "legend.frameon": False,
            "lines.linewidth": 1.2,
            "pdf.fonttype": 42,  # journals refuse Type 3 fonts
            "text.parse_math": False,  # a dollar sign in a name is a dollar sign
        }
    )


def label(name: object) -> str:
    return str(name).replace("_", " ")


def styles(names: Iterable[Any]) -> dict[Any, dict[str, Any]]:
    """Give each name a colour and a marker, so that colour is never the only cue."""
    unique = dict.fromkeys(names)
    return {n: {"color": c, "marker": m} for n, c, m in zip(unique, cycle(COLOURS), cycle(MARKERS))}


def blank(title: str, width: float, height: float) -> Figure:
    figure = Figure(figsize=(max(width, 0.082 * len(title) + 0.4), height), layout="constrained")
    FigureCanvasAgg(figure)
    figure.suptitle(title)
    return figure


def message(title: str, text: str) -> Figure:
    """Stand in for a figure that this study has nothing to put in, and say why."""
    figure = blank(title, 6, 1.6)
    figure.text(0.5, 0.4, text, ha="center", va="center", wrap=True)
    return figure


def facets(
    table: pd.DataFrame,
    title: str,
    *,
    rows: str | None = None,
    columns: str | None = None,
    size: tuple[float, float] = (3.2, 2.4),
    sharey: bool | str = True,
) -> tuple[Figure, list[tuple[Axes, pd.DataFrame]]]:
    """Return a titled panel, and its part of the table, for each of `rows` and `columns`."""
    down, across = (list(table[key].unique()) if key else [None] for key in (rows, columns))
    figure = blank(title, size[0] * len(across) + 0.8, size[1] * len(down) + 0.8)
    axes = figure.subplots(len(down), len(across), squeeze=False, sharey=sharey)

    def panels() -> Iterator[tuple[Axes, pd.DataFrame]]:
        for i, row in enumerate(down):
            for j, column in enumerate(across):
                part, names = table, []
                for key, value in ((rows, row), (columns, column)):
                    if key:
                        part = part[part[key] == value]
                        names.append(value if key == "model" else label(value))
                axes[i, j].set_title(" · ".join(names))
                yield axes[i, j], part

    return figure, list(panels())


def finish(figure: Figure, *, x: str, y: str, whole_x: bool = False) -> Figure:
    """Label the outer axes, and put one legend below the panels."""
    entries: dict[str, Any] = {}
    for ax in figure.axes:
        place = ax.get_subplotspec()
        ax.set(xlabel=x if place.is_last_row() else "", ylabel=y if place.is_first_col() else "")
        if whole_x:
            ax.xaxis.set_major_locator(MaxNLocator(6, integer=True))
        handles, names = ax.get_legend_handles_labels()
        entries |= dict(zip(names, handles, strict=True))
    if entries:
        room = int(figure.get_figwidth() / (0.6 + 0.07 * max(map(len, entries))))
        figure.legend(entries.values(), entries, loc="outside lower center", ncols=max(room, 1))
    return figure


def zero_line(ax: Axes, level: float = 0, *, vertical: bool = False) -> None:
    (ax.axvline if vertical else ax.axhline)(level, color=GREY, linewidth=0.6, zorder=0)


def curve(
    ax: Axes, x: Sequence[float], y: Sequence[float], name: str, style: dict[str, Any]
) -> None:
    ax.plot(x, y, label=name, markersize=3.5, markevery=max(1, len(x) // 10), **style)


def dots(
    ax: Axes, table: pd.DataFrame, *, y: str, x: str, hue: str, looks: dict[Any, dict[str, Any]]
) -> None:
    """Draw a row of points for each `y`, with bars from the `low` to the `high` column."""
    rows = {name: place for place, name in enumerate(table[y].unique())}
    for i, (name, style) in enumerate(looks.items()):
        part = table[table[hue] == name]
        places = part[y].map(rows).astype(float) + 0.7 * ((i + 0.5) / len(looks) - 0.5)
        if "low" in part:
            ax.hlines(places, part["low"], part["high"], color=style["color"], linewidth=1)
        if len(part):
            ax.plot(part[x], places, linestyle="", markersize=4.5, label=label(name), **style)
    ax.set_yticks(range(len(rows)), [name if y == "model" else label(name) for name in rows])
    ax.set_ylim(max(len(rows), 1) - 0.5, -0.5)

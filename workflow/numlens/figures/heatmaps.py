"""Annotated heatmaps of one attribute against another."""

from collections.abc import Sequence
from typing import Any

import matplotlib
import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from numlens.figures.layout import facets, is_lowest
from numlens.vocabulary import label

STAR_KEY = "p under * 0.05  ** 0.01  *** 0.001\n† under 0.05 after Holm's correction"


def stars(table: pd.DataFrame) -> pd.Series:
    raw = table["p"].map(lambda p: "".join("*" for level in (0.05, 0.01, 0.001) if p < level))
    return raw + table["p_holm"].map(lambda p: "†" if p < 0.05 else "")


def heatmap(
    ax: Axes,
    cells: pd.DataFrame,
    *,
    rows: Sequence[str],
    columns: Sequence[str],
    limit: float = 1,
) -> None:
    """Draw `cells` of row, column, value and note. An undefined value reads n/a."""
    numbers = cells["value"].map(lambda value: f"{value:z.2f}".replace("-", "−"))
    cells = cells.assign(text=(numbers + "\n" + cells["note"]).str.strip())
    values, texts = (
        cells.pivot(index="row", columns="column", values=key)
        .reindex(index=rows, columns=columns)
        .rename(index=label, columns=label)
        for key in ("value", "text")
    )
    sns.heatmap(
        values.astype(float),
        annot=texts,
        fmt="",
        annot_kws={"fontsize": "small", "in_layout": False},
        cmap=matplotlib.rcParams["image.cmap"],
        vmin=-limit,
        vmax=limit,
        linewidths=0.5,
        cbar=False,
        xticklabels=False,
        yticklabels=False,
        ax=ax,
    )
    for cell in cells[cells["value"].isna()].itertuples():
        place = columns.index(cell.column) + 0.5, rows.index(cell.row) + 0.5
        ax.text(*place, "n/a", color="black", ha="center", va="center", fontsize="small")
    slant: dict[str, Any] = {"rotation": 35, "ha": "right", "rotation_mode": "anchor"}
    ax.set_xticks(np.arange(len(columns)) + 0.5, values.columns, **slant)
    ax.set_yticks(np.arange(len(rows)) + 0.5, values.index)
    ax.tick_params(length=0)
    ax.set(xlabel="", ylabel="")


def colour_bar(figure: Figure, name: str) -> Figure:
    shrink = min(1, 2.6 / figure.get_figheight())
    figure.colorbar(figure.axes[0].collections[0], ax=figure.axes, label=name, shrink=shrink)
    return figure


def source_by_target(
    table: pd.DataFrame,
    title: str,
    *,
    value: str,
    scale: str,
    columns: str = "setting",
    notes: pd.Series | str = "",
    limit: float = 1,
    source: str = "probe fitted on",
    target: str = "tried on",
) -> Figure:
    """Draw a source × target matrix for each model (down) and each of `columns` (across)."""
    names = list(dict.fromkeys([*table["source"], *table["target"]]))
    cells = table.assign(
        row=table["source"], column=table["target"], value=table[value], note=notes
    )
    side = 0.46 * len(names) + 1.2
    figure, panels = facets(
        cells, title, rows="model", columns=columns, size=(side + 0.2, side - 0.3), sharey=False
    )
    for ax, part in panels:
        heatmap(ax, part, rows=names, columns=names, limit=limit)
        place: Any = ax.get_subplotspec()
        leftmost, lowest = place.is_first_col(), is_lowest(ax)
        ax.tick_params(labelleft=leftmost, labelbottom=lowest)
        ax.set(xlabel=target if lowest else "", ylabel=source if leftmost else "")
    return colour_bar(figure, scale)

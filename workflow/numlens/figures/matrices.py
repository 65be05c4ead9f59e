"""Annotated heatmaps of one attribute against another."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from numlens.figures.panels import facets
from numlens.figures.theme import label

LUMA = (0.299, 0.587, 0.114)  # how bright red, green and blue look
STAR_KEY = "p under * 0.05  ** 0.01  *** 0.001\n† under 0.05 after Holm's correction"


def stars(table: pd.DataFrame) -> pd.Series:
    raw = table["p"].map(lambda p: "*" * sum(p < level for level in (0.05, 0.01, 0.001)))
    return raw + table["p_holm"].map(lambda p: "†" * (p < 0.05))


def heatmap(
    ax: Axes,
    cells: pd.DataFrame,
    *,
    rows: Sequence[str],
    columns: Sequence[str],
    limit: float = 1,
) -> None:
    """Draw `cells` of row, column, value and note. An undefined value reads n/a."""
    values = cells.pivot(index="row", columns="column", values="value")
    values = values.reindex(index=rows, columns=columns).rename(index=label, columns=label)
    scale: dict[str, Any] = {"vmin": -limit, "vmax": limit, "edgecolors": "white", "linewidth": 0.5}
    mesh = ax.pcolormesh(values.astype(float), **scale)
    ax.invert_yaxis()
    ax.spines[:].set_visible(False)
    for cell in cells.itertuples():
        number = "n/a" if np.isnan(cell.value) else f"{cell.value:z.2f}".replace("-", "−")
        dark = not np.isnan(cell.value) and np.dot(mesh.to_rgba(cell.value)[:3], LUMA) < 0.5
        ax.text(
            columns.index(cell.column) + 0.5,
            rows.index(cell.row) + 0.5,
            f"{number}\n{cell.note}".strip(),
            color="white" if dark else "black",
            ha="center",
            va="center",
            fontsize=7.5,
            in_layout=False,
        )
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
    source: str = "source (probe fitted on)",
) -> Figure:
    """Draw a source × target matrix for each model (down) and each of `columns` (across)."""
    names = list(dict.fromkeys([*table["source"], *table["target"]]))
    cells = table.assign(
        row=table["source"], column=table["target"], value=table[value], note=notes
    )
    side = 0.46 * len(names) + 1.2
    figure, panels = facets(
        cells, title, rows="model", columns=columns, size=(side + 0.4, side - 0.2), sharey=False
    )
    for ax, part in panels:
        heatmap(ax, part, rows=names, columns=names, limit=limit)
        first = (part[columns] == table[columns].iloc[0]).any()
        ax.set(xlabel="target", ylabel=source if first else "")
    return colour_bar(figure, scale)

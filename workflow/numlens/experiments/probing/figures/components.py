"""Test entities on the first two PLS components of each attribute's best layer."""

import math

import pandas as pd
from matplotlib.figure import Figure

from numlens.figures.theme import blank, main_setting
from numlens.vocabulary import label

PER_ROW = 4


def draw(table: pd.DataFrame) -> Figure:
    table, setting = main_setting(table)
    models, attributes = (list(table[key].unique()) for key in ("model", "attribute"))
    across, down = min(PER_ROW, len(attributes)), math.ceil(len(attributes) / PER_ROW)
    title = f"Test entities on the first two components, {setting}"
    figure = blank(title, 2.3 * across + 1, 2.3 * down * len(models) + 0.5)
    grid = figure.add_gridspec(down * len(models), across)
    for (model, attribute), part in table.groupby(["model", "attribute"], sort=False):
        row, column = divmod(attributes.index(attribute), across)
        ax = figure.add_subplot(grid[models.index(model) * down + row, column])
        colours = {"c": part["quantile"], "cmap": "viridis", "vmin": 0, "vmax": 1}
        points = ax.scatter(part["first"], part["second"], s=9, lw=0, rasterized=True, **colours)
        ax.set_title(f"{model}\n{label(attribute)}, layer {part['layer'].iloc[0]}")
        ax.set(xlabel="component 1 (SD)", ylabel="component 2 (SD)" if column == 0 else "")
    shrink = min(1, 2.6 / figure.get_figheight())
    figure.colorbar(points, ax=figure.axes, label="quantile of the true value", shrink=shrink)
    return figure

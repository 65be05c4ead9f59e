"""Each model's probes against the first model's."""

import pandas as pd
from matplotlib.figure import Figure

from numlens.figures.plots import dot_panels


def draw(table: pd.DataFrame) -> Figure:
    table = table.assign(model=table["model"] + " less " + table["baseline"])
    title = "Paired difference between models"
    return dot_panels(
        table, title, y="attribute", x="change", hue="setting", axis="difference in r"
    )

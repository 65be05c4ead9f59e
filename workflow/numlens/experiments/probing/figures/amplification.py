"""Cross-attribute correlations against the natural ones of the same entities."""

import pandas as pd
from matplotlib.figure import Figure

from numlens.figures.plots import dot_panels
from numlens.figures.theme import NO_PAIRS, message
from numlens.vocabulary import label

TITLE = "Do probes amplify the natural correlations?"


def draw(table: pd.DataFrame) -> Figure:
    if table.empty:
        return message(TITLE, NO_PAIRS)
    table = table.assign(pair=table["source"] + " → " + table["target"])
    table["setting"] = [label(setting, "setting") for setting in table["setting"]]
    axis = "|r| of probe − |r| of data"
    if "can_show" in table:
        axis = "r of probe − r of data, in the data's direction"
        table["setting"] = table["setting"].where(
            table["can_show"], table["setting"] + ", too weak a probe"
        )
    return dot_panels(table, TITLE, y="pair", x="amplification", hue="setting", axis=axis)

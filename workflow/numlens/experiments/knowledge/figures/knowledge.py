"""The share of values that each model knows, beside chance."""

import pandas as pd
from matplotlib.figure import Figure

from numlens.figures.plots import dot_panels


def draw(table: pd.DataFrame) -> Figure:
    known = table.assign(share=table["known"], low=table["known_low"], high=table["known_high"])
    chance = table.assign(**dict.fromkeys(["share", "low", "high"], table["chance"]))
    rows = pd.concat([known.assign(answers="as given"), chance.assign(answers="shuffled (chance)")])
    title = "Values that the model knows"
    return dot_panels(rows, title, y="attribute", x="share", hue="answers", axis="share known")

"""AUROC of the detector of pulled answers, and of its baseline."""

import pandas as pd
from matplotlib.figure import Figure

from numlens.figures.plots import dot_panels
from numlens.figures.theme import message

TITLE = "Can a pulled answer be told?"


def draw(table: pd.DataFrame) -> Figure:
    if table["auroc"].isna().all():
        return message(TITLE, "It takes both pulled and unpulled answers.")
    table = table.assign(sample="held-out prompts")
    return dot_panels(
        table, TITLE, y="detector", x="auroc", hue="sample", axis="AUROC", marks=(0.5, 1)
    )

"""The effect of patching each position, by layer."""

import pandas as pd
from matplotlib.figure import Figure

from numlens.figures.layout import finish, wrapped
from numlens.figures.plots import lines
from numlens.figures.theme import message, styles
from numlens.vocabulary import label

TITLE = "Where the number acts"


def draw(table: pd.DataFrame) -> Figure:
    if table["effect"].isna().all():
        return message(TITLE, "Too few held-out answers were pulled to patch them.")
    table = table.assign(
        position=[label(p, "position", "distraction_layers") for p in table["position"]]
    )
    figure, panels = wrapped(table, TITLE, by="model", size=(4, 2.8))
    for ax, part in panels:
        lines(ax, part, x="layer", y="effect", hue="position", looks=styles(table["position"]))
    return finish(figure, x="layer", y="share of the difference restored", whole_x=True)

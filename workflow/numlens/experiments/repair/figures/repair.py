"""Each measure before and after the repair, on each set of held-out prompts."""

import pandas as pd
from matplotlib.figure import Figure

from numlens.experiments.repair.spec import ORIGINAL
from numlens.figures.layout import facets, finish
from numlens.figures.theme import GREY, styles

TITLE = "What the repair changes"
NAMES = {
    "pull": "pull",
    "copied": "copies the number",
    "uses_document": "follows a document",
    "accuracy": "right, with a distractor",
    "accuracy_clean": "right, without",
    "uses_stated": "follows a relevant number",
}


def draw(table: pd.DataFrame) -> Figure:
    table = table[table["measure"].isin(NAMES)]
    looks = styles(["repaired"])["repaired"]
    figure, panels = facets(table, TITLE, rows="model", columns="evaluation", size=(2.2, 2.1))
    for ax, part in panels:
        y = part["measure"].map(list(NAMES).index)
        ends = (part["before"] + part[end] for end in ("low", "high"))
        ax.hlines(y, *ends, color=looks["color"], linewidth=1)
        ax.plot(part["after"], y, linestyle="none", markersize=4, label="repaired", **looks)
        ax.vlines(part["before"], y - 0.3, y + 0.3, color=GREY, label=ORIGINAL, zorder=0)
        ax.set_yticks(range(len(NAMES)), NAMES.values())
        ax.set(xlim=(min(0, part["after"].min()) - 0.05, 1.05), ylim=(len(NAMES) - 0.5, -0.5))
    return finish(figure, x="", y="")

"""Each measure over a family's training steps."""

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from numlens.figures.layout import facets, finish
from numlens.figures.plots import lines
from numlens.figures.theme import styles
from numlens.vocabulary import label


def draw(table: pd.DataFrame) -> Figure:
    table = table.assign(subject=table["subject"].map(label))
    figure, panels = facets(
        table, "Over training", rows="family", columns="measure", size=(2.8, 2.4), sharey=False
    )
    for ax, part in panels:
        lines(ax, part, x="step", y="value", hue="subject", looks=styles(table["subject"]))
        steps = part.loc[part["step"] > 0, "step"]
        if steps.max() >= 50 * steps.min():  # as checkpoints are usually saved
            ax.set_xscale("symlog", linthresh=steps.min())
        else:
            ax.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    return finish(figure, x="step", y="value")

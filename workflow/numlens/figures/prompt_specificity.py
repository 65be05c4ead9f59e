"""Within- and inter-attribute correlations by setting (Takagi et al., Tables 1 and 2)."""

import pandas as pd
from matplotlib.figure import Figure

from numlens.figures.theme import dots, facets, finish, styles


def draw(table: pd.DataFrame) -> Figure:
    long = pd.concat(
        table.assign(cells=f"{kind}-attribute", mean=mean, low=mean - sd, high=mean + sd)
        for kind in ("within", "inter")
        for mean, sd in [(table[f"{kind}_mean"], table[f"{kind}_sd"])]
    ).dropna(subset="mean")
    size = 3, 0.45 * table["model"].nunique() + 0.7
    figure, panels = facets(
        long, "Does the question sharpen the probe?", columns="cells", size=size
    )
    for ax, part in panels:
        dots(ax, part, y="model", x="mean", hue="setting", looks=styles(table["setting"]))
        ax.set_xlim(0, 1)
    return finish(figure, x="|r|, mean ± SD over cells", y="")

"""The best probe's correlation with the truth, within each group of entities."""

import pandas as pd
from matplotlib.figure import Figure

from numlens.figures.plots import dot_panels
from numlens.figures.theme import main_setting, message

TITLE, MOST_GROUPS = "Probes within groups", 8  # the largest of each covariate


def draw(table: pd.DataFrame) -> Figure:
    if table.empty:
        return message(TITLE, "There are no groups: list `data.covariates`, or run `knowledge`.")
    table, setting = main_setting(table)
    sizes = table.groupby(["model", "attribute", "covariate"])["n"]
    table = table[
        table["rho"].notna() & (sizes.rank(ascending=False, method="first") <= MOST_GROUPS)
    ]
    named = (table["covariate"] + ": " + table["group"].str[:30]).str.removeprefix("known: ")
    return dot_panels(
        table.assign(group=named),
        f"{TITLE}, {setting}",
        y="group",
        x="rho",
        hue="model",
        by="attribute",
        axis="Spearman r",
    )

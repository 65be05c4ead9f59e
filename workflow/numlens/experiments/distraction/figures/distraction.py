"""Pull by kind of distractor, over all prompts and within each group."""

import pandas as pd
from matplotlib.figure import Figure

from numlens.figures.plots import dot_panels

MOST_GROUPS = 7  # as many as there are distinct colours


def draw(table: pd.DataFrame, groups: pd.DataFrame) -> Figure:
    largest = groups.groupby("group", sort=False)["n"].max().astype(int).nlargest(MOST_GROUPS).index
    shown = groups[groups["group"].isin(largest)].astype({"group": str})
    rows = pd.concat([table.assign(group="all prompts"), *([shown] if len(largest) > 1 else [])])
    title, axis = "Pull of an irrelevant number", "pull (0 is immune, 1 is a copier)"
    return dot_panels(rows, title, y="kind", x="pull", hue="group", axis=axis, marks=(0, 1))

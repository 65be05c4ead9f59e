"""Each measure before and after each method, on each set of held-out prompts."""

import pandas as pd
from matplotlib.figure import Figure

from numlens.experiments.repair.spec import ORIGINAL
from numlens.figures.layout import facets, finish
from numlens.figures.theme import GREY, label, message, styles

TITLE = "What each repair changes"
NAMES = {
    "pull": "pull",
    "rho": "rank correlation",
    "uses_stated": "follows a relevant number",
    "perplexity": "perplexity",
}


def draw(table: pd.DataFrame) -> Figure:
    table = table[table["measure"].isin(NAMES)].sort_values("method", kind="stable")
    if table.empty:
        return message(TITLE, "No method had a candidate.")
    table = table.assign(measure=table["measure"].map(NAMES))
    looks = styles(table["method"])
    figure, panels = facets(
        table, TITLE, rows="model", columns="measure", size=(2.4, 2.3), sharey=False
    )
    for ax, part in panels:
        rows = list(part["evaluation"].unique())
        for place, (method, own) in enumerate(part.groupby("method")):
            y = own["evaluation"].map(rows.index) + 0.16 * (place - 0.5)
            ends = (own["before"] + own[end] for end in ("low", "high"))
            ax.hlines(y, *ends, color=looks[method]["color"], linewidth=1)
            ax.plot(own["after"], y, linestyle="none", markersize=4, label=method, **looks[method])
        before = part.drop_duplicates("evaluation")["before"]
        ax.vlines(
            before,
            [n - 0.3 for n in range(len(rows))],
            [n + 0.4 for n in range(len(rows))],
            color=GREY,
            label=ORIGINAL,
            zorder=0,
        )
        ax.set_yticks(range(len(rows)), map(label, rows))
        ax.set_ylim(len(rows) - 0.5, -0.5)
    return finish(figure, x="", y="")

"""Effects of patching the top heads and of ablating the probe's direction, with controls."""

import pandas as pd
from matplotlib.figure import Figure

from numlens.figures.plots import dot_panels
from numlens.figures.theme import message

TITLE = "What carries the number?"


def draw(heads: pd.DataFrame, causes: pd.DataFrame) -> Figure:
    if causes["effect"].isna().all():
        return message(TITLE, "Too few held-out answers were pulled to patch them.")
    best = heads[heads["chosen"] == "best"]
    best = best.assign(intervention=[f"head {h.layer}.{h.head}" for h in best.itertuples()])
    rows = pd.concat([best, causes] if len(best) else [causes])
    control = rows["intervention"].str.startswith(("random", "control"))
    rows = rows.assign(role=control.map({False: "candidate", True: "control"}))
    axis = "share of the difference"
    return dot_panels(rows, TITLE, y="intervention", x="effect", hue="role", axis=axis)

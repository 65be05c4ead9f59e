"""Fidelity and contamination holding one attribute fixed, and holding all the others."""

import pandas as pd
from matplotlib.figure import Figure

from numlens.figures.plots import dot_panels
from numlens.figures.theme import NO_PAIRS, main_setting, message

TITLE = "Holding one attribute fixed, or all"


def draw(table: pd.DataFrame, cells: pd.DataFrame) -> Figure:
    if table.empty:
        return message(TITLE, NO_PAIRS)
    table, setting = main_setting(table)
    cells = table[["model", "setting", "source", "target"]].merge(cells)
    rows = []
    for name in ("fidelity", "contamination"):
        interval = {"low": cells[f"{name}_low"], "high": cells[f"{name}_high"]}
        rows.append(cells.assign(measure=f"{name}, one held", rho=cells[name], **interval))
        interval = {"low": table.get(f"{name}_low"), "high": table.get(f"{name}_high")}
        rows.append(table.assign(measure=f"{name}, all held", rho=table[name], **interval))
    long = pd.concat(rows).astype({"low": float, "high": float})
    long["pair"] = long["source"] + " → " + long["target"]
    return dot_panels(
        long,
        f"{TITLE}, {setting}",
        y="pair",
        x="rho",
        hue="measure",
        axis="partial Spearman r",
    )

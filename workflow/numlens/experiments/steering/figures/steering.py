"""Heatmap of steering slopes by source and target: the causal counterpart of Figure 3."""

import pandas as pd
from matplotlib.figure import Figure

from numlens.figures.heatmaps import source_by_target
from numlens.limits import FEW_PARSED, FEW_UNFORCED

MARKS = {True: "‡", False: ""}


def draw(table: pd.DataFrame) -> Figure:
    margin = (table["high"] - table["low"]) / 2
    decoding = table.reindex(columns=["agreement", "capped"]).astype(float)
    flags = {
        f"‡ At some dose, under {FEW_PARSED:.0%} of the answers hold a number": table["parsed_min"]
        < FEW_PARSED,
        "§ Many answers ran on, or differ under free decoding": (
            decoding["agreement"] < FEW_UNFORCED
        )
        | (decoding["capped"] > 1 - FEW_UNFORCED),
    }
    notes = margin.map("±{:.2f}".format).where(margin.notna(), "")
    bars = table.reindex(columns=["control_bar"])["control_bar"].where(
        table["source"] == table["target"]
    )
    notes += bars.map("\nbar {:.2f}".format).where(bars.notna(), "")
    for key, flagged in flags.items():
        notes += flagged.map(MARKS | {True: key[0]})
    figure = source_by_target(
        table,
        "Slope of the answer under steering, with its 95% margin",
        value="slope",
        scale="SDs of the answer\nper SD of dose",
        columns="direction",
        notes=notes,
        limit=max(0.05, table["slope"].abs().max()),
        source="steered along",
        target="asked about",
    )
    figure.supxlabel(
        "\n".join(key for key, flagged in flags.items() if flagged.any()), fontsize="small"
    )
    return figure

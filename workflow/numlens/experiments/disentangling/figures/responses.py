"""Heatmap of each answer's response to each attribute's pattern."""

import pandas as pd
from matplotlib.figure import Figure

from numlens.figures.heatmaps import source_by_target


def draw(table: pd.DataFrame) -> Figure:
    margin = (table["high"] - table["low"]) / 2
    return source_by_target(
        table.assign(panel=""),
        "Response to each pattern, with its 95% margin",
        value="response",
        scale="SDs of the answer\nper SD of the pattern",
        columns="panel",
        notes=margin.map("±{:.2f}".format).where(margin.notna(), ""),
        limit=max(0.05, table["response"].abs().max()),
        source="pattern of",
        target="asked about",
    )

"""What steering one attribute does to the answers about each: the causal twin of Figure 3."""

import pandas as pd
from matplotlib.figure import Figure

from numlens.figures.matrices import source_by_target


def draw(table: pd.DataFrame) -> Figure:
    margin = (table["high"] - table["low"]) / 2
    return source_by_target(
        table,
        "Slope of the answer under steering, with its 95% margin",
        value="slope",
        scale="SDs of the answer per SD of dose",
        columns="direction",
        notes=margin.map("±{:.2f}".format).where(margin.notna(), ""),
        limit=max(0.05, table["slope"].abs().max()),
        source="source (steered along)",
    )

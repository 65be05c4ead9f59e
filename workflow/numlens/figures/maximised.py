"""The largest correlations over layers and ranks (Takagi et al., Figure 9)."""

import pandas as pd
from matplotlib.figure import Figure

from numlens.figures.matrices import source_by_target


def draw(table: pd.DataFrame) -> Figure:
    title = "Largest correlations, chosen on test and so optimistic"
    return source_by_target(table, title, value="rho", scale="Spearman r")

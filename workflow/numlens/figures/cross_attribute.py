"""How well each probe reads each attribute (Takagi et al., Figures 3 and 8)."""

import pandas as pd
from matplotlib.figure import Figure

from numlens.figures.matrices import source_by_target


def draw(table: pd.DataFrame) -> Figure:
    return source_by_target(table, "What each probe reads", value="rho", scale="Spearman r")

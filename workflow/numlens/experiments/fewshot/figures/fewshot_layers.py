"""How probe predictions track the examples and the answer, by layer (Takagi et al., Figure 6)."""

import pandas as pd
from matplotlib.figure import Figure

from numlens.figures.plots import mean_sd_by_layer

NAMES = {
    "context": "r(example mean, reading | truth)",
    "output": "r(reading, answer | truth)",
    "difference": "difference",
}


def draw(table: pd.DataFrame) -> Figure:
    table = table.assign(name=table["measure"].map(NAMES))
    return mean_sd_by_layer(
        table, "Probe readings under few-shot prompts", y="Spearman r, mean ± SD"
    )

"""Reduce one model and setting's correlation grid to the paper's tables."""

import pandas as pd

from numlens.analysis.best import best_by
from numlens.analysis.correlations import fisher_interval
from numlens.experiments.probing.grid import MEASURES

CELL = ["source", "target"]


def cross_attribute(grid: pd.DataFrame, top_pairs: int) -> pd.DataFrame:
    """Average over the source's best (layer, rank) pairs by dev R². Figures 3 and 8."""
    best = best_by(grid, "r2", within=CELL, count=top_pairs).groupby(CELL)[MEASURES].mean()
    table = _with_counts(best, grid, CELL).rename(columns={"apparent": "rho"})
    return table[[*CELL, "rho", "n", "fidelity", "contamination", "n_both"]]


def layerwise(grid: pd.DataFrame, top_ranks: int) -> pd.DataFrame:
    """Average over each layer's best ranks by dev R², with 95% intervals. Figures 4 and 10."""
    keys = [*CELL, "layer"]
    best = best_by(grid, "r2", within=keys, count=top_ranks)
    table = _with_counts(best.groupby(keys)[MEASURES].mean(), grid, keys)
    for measure in MEASURES:
        entities = table["n"] if measure == "apparent" else table["n_both"] - 1
        table[f"{measure}_low"], table[f"{measure}_high"] = fisher_interval(
            table[measure], entities
        )
    return table


def maximised(grid: pd.DataFrame, top_pairs: int) -> pd.DataFrame:
    """Average each cell's largest correlations, chosen on test and so optimistic. Figure 9."""
    usable = grid.dropna(subset="r2")
    usable = usable.assign(rho=usable["apparent"], magnitude=usable["apparent"].abs())
    best = best_by(usable, "magnitude", within=CELL, count=top_pairs)
    table = _with_counts(best.groupby(CELL)[["rho", "magnitude"]].mean(), grid, CELL)
    return table.drop(columns="n_both")


def prompt_specificity(cells: pd.DataFrame) -> pd.DataFrame:
    """Mean and SD of |r| on and off the diagonal of `cross_attribute`. Tables 1 and 2."""
    size, diagonal = cells["rho"].abs(), cells["source"] == cells["target"]
    row: dict[str, float] = {}
    for name, part in (("within", size[diagonal]), ("inter", size[~diagonal])):
        row |= {f"{name}_mean": part.mean(), f"{name}_sd": part.std(), f"{name}_n": part.count()}
    return pd.DataFrame([row])


def r2_by_layer(scores: pd.DataFrame) -> pd.DataFrame:
    """Return each layer's best dev R², and the rank that reaches it."""
    keys = ["attribute", "layer"]
    best = best_by(scores, "r2", within=keys, count=1)[[*keys, "r2", "rank"]]
    layers = scores.drop_duplicates(keys)[[*keys, "n"]]
    return layers.merge(best, on=keys, how="left")[[*keys, "r2", "rank", "n"]]


def _with_counts(means: pd.DataFrame, grid: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """Give every cell of the grid a row, left empty where no probe could be fitted."""
    counts = grid.drop_duplicates(keys)[[*keys, "n", "n_both"]]
    return counts.join(means, on=keys)[[*keys, *means.columns, "n", "n_both"]]

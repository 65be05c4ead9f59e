"""Turn a covariate into groups, and into the columns that hold it fixed.

Text is a category. A number is held by its ranks, and grouped in thirds. An empty cell is a group.
"""

import numpy as np
import pandas as pd

from numlens.arrays import Floats

EMPTY, RARE = "(empty)", "(rare values)"
FEWEST = 10  # entities, under which a category is pooled with the other rare ones
MOST_HELD = 200  # categories of one covariate that are held apart


def groups(column: pd.Series) -> pd.Series:
    """Return each entity's group, as an ordered categorical."""
    if pd.api.types.is_numeric_dtype(column):
        lower = np.unique(column.dropna())[:-1]  # each of which can end a group
        thirds = column.quantile([1 / 3, 2 / 3], interpolation="lower")
        cuts = lower if len(lower) < 3 else np.unique(thirds.clip(upper=lower[-1]))
        parts = column.dropna().groupby(np.searchsorted(cuts, column.dropna()))
        names = parts.transform(_span).reindex(column.index)
        order = [_span(part) for _, part in parts]
    else:
        counts = column.value_counts()
        names = column.mask(column.map(counts) < FEWEST, RARE)
        order = [*sorted(counts.index[counts >= FEWEST], key=lambda n: (-counts[n], n)), RARE]
    named = pd.Categorical(names.astype(object).fillna(EMPTY), [*order, EMPTY], ordered=True)
    return pd.Series(named, column.index).cat.remove_unused_categories()


def design(covariates: pd.DataFrame) -> Floats:
    """Return (entities, columns) for a partial correlation. No column is constant.

    Rare categories are not pooled here: a probe can learn one from a handful of entities.
    """
    columns: list[pd.Series | pd.DataFrame] = [covariates[[]]]
    for _, column in covariates.items():
        if pd.api.types.is_numeric_dtype(column):
            columns += [column.fillna(column.median()).fillna(0), column.isna()]
        else:
            column = column.fillna(EMPTY)
            held = column.where(column.isin(column.value_counts().index[:MOST_HELD]), RARE)
            columns.append(pd.get_dummies(held, drop_first=True))
    table = pd.concat(columns, axis=1).to_numpy(float)
    return table[:, np.ptp(table, axis=0) > 0] if len(table) else table


def _span(values: pd.Series) -> str:
    return " to ".join(dict.fromkeys(f"{end:z,.7g}" for end in (values.min(), values.max())))

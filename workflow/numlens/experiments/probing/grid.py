"""Apparent, fidelity and contamination correlations. Takagi et al., §3.2."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from numlens.analysis.correlations import correlate_ranks, unit_ranks
from numlens.arrays import Floats, Ints

MEASURES = ["apparent", "fidelity", "contamination"]


@dataclass(frozen=True)
class Pair:
    """Indices of the test rows for one source and one target attribute."""

    target: Ints  # every test row of the target
    shared_source: Ints  # entities with both attributes: their source rows
    shared_target: Ints  # the same entities in the same order: their target rows


def pair_rows(test: pd.DataFrame) -> dict[tuple[str, str], Pair]:
    """Match the rows of (entity_id, attribute) by entity, for every ordered pair."""
    rows = {
        attribute: pd.Series(places, index=test["entity_id"].to_numpy()[places])
        for attribute in test["attribute"].unique()
        for places in [np.flatnonzero(test["attribute"] == attribute)]
    }
    pairs = {}
    for source, sources in rows.items():
        for target, targets in rows.items():
            both = targets.index[targets.index.isin(sources.index)]
            pairs[source, target] = Pair(
                targets.to_numpy(), sources[both].to_numpy(), targets[both].to_numpy()
            )
    return pairs


class RankedPredictions:
    """Cached rank transforms of one layer's predictions, by source: (test rows, PLS ranks)."""

    def __init__(self, predicted: Mapping[str, Floats]) -> None:
        self._predicted = predicted
        self._ranked: dict[tuple[str, bytes], Floats] = {}

    def ranks(self, source: str, rows: Ints) -> Floats:
        """Return `unit_ranks` of shape (PLS ranks, rows)."""
        key = source, rows.tobytes()
        if key not in self._ranked:
            self._ranked[key] = unit_ranks(np.ascontiguousarray(self._predicted[source][rows].T))
        return self._ranked[key]


def layer_grid(
    readouts: RankedPredictions, values: Floats, pairs: Mapping[tuple[str, str], Pair]
) -> pd.DataFrame:
    """Return the three measures for each source, target and rank at one layer."""
    cells = []
    for (source, target), pair in pairs.items():
        ranked = partial(readouts.ranks, source)
        apparent = correlate_ranks(ranked(pair.target), unit_ranks(values[pair.target]))
        fidelity = contamination = np.full(len(apparent), np.nan)
        if source != target and len(pair.shared_source):
            ys, yt = unit_ranks(values[pair.shared_source]), unit_ranks(values[pair.shared_target])
            fidelity = correlate_ranks(ranked(pair.shared_source), ys, yt[None])
            contamination = correlate_ranks(ranked(pair.shared_target), yt, ys[None])
        cells.append(np.column_stack([apparent, fidelity, contamination]))

    keys = pd.DataFrame(
        [(*key, len(pair.target), len(pair.shared_target)) for key, pair in pairs.items()],
        columns=["source", "target", "n", "n_both"],
    )
    grid = keys.loc[keys.index.repeat([len(cell) for cell in cells])]
    grid = grid.assign(rank=grid.groupby(level=0).cumcount().to_numpy() + 1)
    grid[MEASURES] = np.concatenate(cells)
    return grid[["source", "target", "rank", *MEASURES, "n", "n_both"]].reset_index(drop=True)

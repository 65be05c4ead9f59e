"""Compare two directions by their side effects at an equal intended effect."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from numlens.analysis.resampling import Bootstrap, Resampled
from numlens.experiments.steering.slopes import SERIES, slope_terms

KINDS = ("pls_half", "joint")  # fitted on the same entities


def selectivity_gains(
    trials: pd.DataFrame, bootstrap: Bootstrap
) -> Iterator[tuple[str, str, Resampled]]:
    """Yield source, target, and the gain: |side effect| / intended effect, PLS minus joint.

    A direction that does nothing has no side effect either, so give only the trials of sources
    whose two directions both move their own answers.
    """
    trials = trials[trials["direction"].isin(KINDS)]
    above, below = slope_terms(trials["dose"], trials["score"], trials.groupby(SERIES).ngroup())
    slope = {
        cell: bootstrap.ratio(trials["entity_id"].iloc[rows], above[rows], below[rows])
        for cell, rows in trials.groupby(["source", "target", "direction"]).indices.items()
    }
    for source, target in dict.fromkeys(cell[:2] for cell in slope if cell[0] != cell[1]):
        plain, joint = (
            _per_unit(slope[source, target, k], slope[source, source, k]) for k in KINDS
        )
        yield source, target, plain - joint


def _per_unit(side: Resampled, intended: Resampled) -> Resampled:
    draws = np.abs(side.draws) / np.maximum(intended.draws, np.finfo(np.float32).eps)
    return Resampled(abs(side.value) / intended.value, draws, min(side.n, intended.n))

"""Layer selection for edits: choose a layer on dev, then add controls on test."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from numlens.analysis.directions import Sweep, control_directions, pls_direction
from numlens.arrays import Floats


@dataclass(frozen=True)
class LayerSearch:
    """One attribute's edits along its first PLS direction."""

    states: Callable[[int], Floats]  # the training states at a layer, at the token to be edited
    values: Floats  # theirs, on the transformed scale
    layers: Sequence[int]
    doses: Sequence[float]

    def on_dev(self) -> list[Sweep]:
        """Try every layer, at the strongest dose of each sign."""
        strongest = sorted({min(self.doses), max(self.doses)})
        return [self.at(layer, strongest) for layer in self.layers]

    def at(self, layer: int, doses: Sequence[float] = ()) -> Sweep:
        """Return the sweep at one layer, by default at every dose."""
        return Sweep(
            "pls", layer, pls_direction(self.states(layer), self.values), doses or self.doses
        )

    def controls(self, layer: int, count: int, rng: np.random.Generator) -> list[Sweep]:
        """Return sweeps along `count` control directions, at the strongest dose alone.

        Their signs are random, so one side is enough.
        """
        strongest = [max(self.doses, key=lambda dose: (abs(dose), dose))]
        drawn = control_directions(self.states(layer), self.values, count, rng)
        return [
            Sweep(kind, layer, direction, strongest, control=number)
            for number, (kind, direction) in enumerate(drawn, 1)
        ]


def best_layer(slopes: pd.DataFrame, column: str) -> int:
    """Return the `layer` of the row with the steepest slope on dev."""
    return int(slopes.set_index("layer")[column].fillna(-np.inf).idxmax())

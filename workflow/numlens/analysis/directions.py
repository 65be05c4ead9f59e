"""Directions along which to edit a state, in the model's own units."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from numlens.arrays import Floats

CONTROL_KINDS = ("shuffled", "random")


@dataclass(frozen=True)
class Direction:
    """A steering direction. A dose of α adds α · sd · unit to a hidden state."""

    unit: Floats  # (hidden,), or zeros where the states do not vary
    sd: float  # of the fitting states' projection on it

    def shift(self, dose: float) -> Floats:
        """Return the vector to add, float32 of shape (hidden,), for a dose in SDs."""
        return (dose * self.sd * self.unit).astype(np.float32)


@dataclass(frozen=True)
class Sweep:
    """The doses at which one direction is tried at one layer."""

    kind: str
    layer: int
    direction: Direction
    doses: Sequence[float]
    control: int = 0  # its number among the controls, counted from 1

    @cached_property
    def shifts(self) -> dict[float, Floats]:
        return {dose: self.direction.shift(dose) for dose in self.doses}


def pls_direction(states: Floats, values: Floats) -> Direction:
    """Return the first PLS component, pointing to larger values.

    `states` is (entities, hidden) and `values` (entities,). The component's weights times the
    feature SDs are the covariance of the states with the values.
    """
    centred = states - states.mean(axis=0, dtype=np.float64)
    vector = (values - values.mean()) @ centred
    length = np.linalg.norm(vector)
    unit = vector / length if length > 0 else vector
    return Direction(unit, float((centred @ unit).std(ddof=1)))


def control_directions(
    states: Floats, values: Floats, count: int, rng: np.random.Generator
) -> list[tuple[str, Direction]]:
    """Return control directions: shuffled-label fits, alternating with draws from the covariance.

    An isotropic direction of the same length would lie far outside the data. Signs stay random,
    since orienting a control would make it a weak copy of the real direction.
    """
    kinds = [CONTROL_KINDS[number % 2] for number in range(count)]
    label_sets = (
        rng.permutation(values) if k == "shuffled" else rng.normal(size=len(values)) for k in kinds
    )
    return [
        (kind, pls_direction(states, labels))
        for kind, labels in zip(kinds, label_sets, strict=True)
    ]


def spaced_layers(layers: int, count: int) -> list[int]:
    """Return at most `count` layers to edit. The last is never one: no later token reads it."""
    if count >= layers:
        return list(range(layers))
    return np.unique(np.linspace(0, layers, count + 2)[1:-1].round().astype(int)).tolist()

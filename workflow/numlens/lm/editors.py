"""Editors: edits of a name's hidden states that set an attribute to a requested value."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from numlens.arrays import Floats
from numlens.lm.interventions import Hold
from numlens.store.named_arrays import read_arrays, write_arrays


@dataclass(frozen=True)
class Scale:
    """Measures an attribute in steps, each the largest change that its editor is calibrated for."""

    step: float  # in the attribute's unit or, with a `floor`, in powers of ten
    floor: float = 0  # if positive, values are sizes, and smaller ones count as this

    def __call__(self, values: ArrayLike) -> Floats:
        values = np.asarray(values, float)
        return (np.log10(np.maximum(values, self.floor)) if self.floor else values) / self.step

    def inverse(self, steps: ArrayLike) -> Floats:
        scaled = self.step * np.asarray(steps, float)
        return 10**scaled if self.floor else scaled


@dataclass(frozen=True)
class Editor:
    """A shift of a name's states, m times which moves the answer by m ** power steps."""

    shifts: Floats  # (2, layers + 1, hidden): of the name's last token, and of each other one
    power: float
    step: float  # and `floor`, of its `Scale`
    floor: float
    # How the entity's own answer is asked for. An empty text stands for no unit, or no axis.
    question: str
    unit: str
    axis: str
    least: float  # and `most`, of the training values
    most: float

    def multiple(self, steps: ArrayLike) -> Floats:
        """Return the multiples of `shifts` that move the answer by these many steps."""
        return np.sign(steps) * np.abs(steps) ** (1 / self.power)


def name_holds(name: range, shifts: Floats, multiple: float) -> list[Hold]:
    """Return a hold for each of a name's positions, at a multiple of an `Editor`'s shifts."""
    last, others = np.float32(multiple) * shifts
    return [Hold(position, last if position == name[-1] else others) for position in name]


@dataclass(frozen=True)
class TrainedEditor:
    """An editor of format 1: a low-rank edit of one layer's state at a name's last token.

    A state h becomes h + write · (s · curve(value) − read · h). If `is_relative`, s is the root
    mean square of h, and otherwise 1.
    """

    layer: int
    write: Floats  # (hidden, rank)
    read: Floats  # (rank, hidden)
    curve: Floats  # (basis functions, rank): a constant, a line, and cosines
    is_relative: bool
    knots: Floats  # the distinct training values, ascending
    levels: Floats  # their places along the curve, from 0 to 1

    def shift(self, state: Floats, value: float) -> Floats:
        """Return what to add to a state of shape (hidden,), for a value in the attribute's unit."""
        level, waves = np.interp(value, self.knots, self.levels), np.arange(2, len(self.curve))
        basis = np.array([1, 2 * level - 1, *np.cos(np.pi * waves * level) / np.sqrt(waves)])
        size = np.sqrt(np.mean(np.square(state, dtype=float))) if self.is_relative else 1
        return (self.write @ (size * basis @ self.curve - self.read @ state)).astype(np.float32)


def save_editor(path: Path, editor: Editor) -> None:
    write_arrays(path, vars(editor), "editor")


def load_editor(path: Path) -> Editor | TrainedEditor:
    saved = read_arrays(path, "editor")
    kind = TrainedEditor if saved.pop("format") == 1 else Editor
    return kind(**{name: array if array.ndim else array.item() for name, array in saved.items()})

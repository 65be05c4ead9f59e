"""Edits of a hidden state that set an attribute to a requested value."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from numlens.arrays import Floats
from numlens.store.named_arrays import read_arrays, write_arrays

FEATURES = 32
UNIT_SHARE = 0.4  # of `spread_levels`


def spread_levels(knots: Floats, quantiles: Floats) -> Floats:
    """Return levels from 0 to 1 that blend the values' quantiles with their linear scale.

    By quantiles alone, all of antiquity is one point: no curve could tell its years apart, and
    training would hardly ever request one.
    """
    return (1 - UNIT_SHARE) * quantiles + UNIT_SHARE * (knots - knots[0]) / np.ptp(knots)


def features(levels: ArrayLike) -> Floats:
    """Return basis functions of levels, (..., FEATURES): a constant, a line, and cosines."""
    centred, waves = np.asarray(levels, float)[..., None] - 0.5, np.arange(2, FEATURES)
    cosines = np.cos(np.pi * waves * (centred + 0.5)) / np.sqrt(waves)
    return np.concatenate([np.ones_like(centred), 2 * centred, cosines], axis=-1)


@dataclass(frozen=True)
class Editor:
    """A low-rank edit that sets a few coordinates of one layer's state from a value.

    A state h becomes h + write · (s · curve(value) − read · h). If `is_relative`, s is the root
    mean square of h, and otherwise 1.
    """

    layer: int
    write: Floats  # (hidden, rank)
    read: Floats  # (rank, hidden)
    curve: Floats  # (FEATURES, rank)
    is_relative: bool
    knots: Floats  # the distinct training values, ascending
    levels: Floats  # their places along the curve, from 0 to 1

    @property
    def rank(self) -> int:
        return len(self.read)

    def shift(self, state: Floats, value: float) -> Floats:
        """Return what to add to a state of shape (hidden,), for a value in the attribute's unit."""
        size = np.sqrt(np.mean(np.square(state, dtype=float))) if self.is_relative else 1
        wanted = size * features(np.interp(value, self.knots, self.levels)) @ self.curve
        return (self.write @ (wanted - self.read @ state)).astype(np.float32)


def natural_curve(states: Floats, levels: Floats) -> Floats:
    """Return the states' regression on their values' quantiles, of shape (FEATURES, hidden)."""
    curve = np.zeros((FEATURES, states.shape[1]))
    curve[:2] = np.linalg.lstsq(features(levels)[:, :2], states)[0]
    return curve


def save_editor(path: Path, editor: Editor) -> None:
    write_arrays(path, vars(editor), "editor")


def load_editor(path: Path) -> Editor:
    saved = read_arrays(path, "editor")
    return Editor(
        layer=int(saved["layer"]),
        write=saved["write"],
        read=saved["read"],
        curve=saved["curve"],
        is_relative=bool(saved["is_relative"]),
        knots=saved["knots"],
        levels=saved["levels"],
    )

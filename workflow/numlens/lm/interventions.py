"""Interventions on a token's hidden state. A new kind is one class with an `apply`."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

from numlens.arrays import Floats

Tensor = Any  # torch's. Its methods are all that an intervention needs, so torch is not imported


@dataclass(frozen=True, eq=False)
class Intervention(ABC):
    """A change to the state of the token at `position`, at `layer`.

    Its fields must be numbers, tuples or arrays, as they form the reply cache's key.
    """

    position: int
    layer: int
    order: ClassVar[int] = 2  # of several at one place, the lowest is applied first

    @abstractmethod
    def apply(self, state: Tensor) -> Tensor:
        """Return the changed state. Both are float32, of shape (hidden,)."""

    @property
    def at_heads(self) -> bool:
        """Whether it edits the next block's attention head outputs, not the residual stream."""
        return False

    def identity(self) -> tuple[Hashable, ...]:
        parts: list[Hashable] = [type(self).__name__]
        for value in vars(self).values():
            parts += _array_identity(value) if getattr(value, "ndim", 0) else [value]
        return tuple(parts)


def _array_identity(array: Floats) -> tuple[str, bytes]:
    return array.dtype.name, hashlib.sha256(array.tobytes()).digest()


@dataclass(frozen=True, eq=False)
class Edit(Intervention):
    """Add `vector`, of shape (hidden,)."""

    vector: Floats

    def apply(self, state: Tensor) -> Tensor:
        return state + state.new_tensor(self.vector)


@dataclass(frozen=True, eq=False)
class Project(Intervention):
    """Set the state's component along the unit `vector` to `level`."""

    vector: Floats
    level: float = 0
    order = 1

    def apply(self, state: Tensor) -> Tensor:
        unit = state.new_tensor(self.vector)
        return state - (state @ unit - self.level) * unit


@dataclass(frozen=True, eq=False)
class Replace(Intervention):
    """Replace the state with `vector`.

    With `head`, it replaces that head's output in the block that reads this layer.
    """

    vector: Floats
    head: int | None = None
    order = 0

    @property
    def at_heads(self) -> bool:
        return self.head is not None

    def apply(self, state: Tensor) -> Tensor:
        parts = state.clone().view(-1, len(self.vector))  # without a head, a single part
        parts[self.head or 0] = state.new_tensor(self.vector)
        return parts.flatten()


@dataclass(frozen=True, eq=False)
class Patch(Intervention):
    """Activation patching: `Replace` with the `source` prompt's state at `source_position`.

    That is `position` if it is left out, which only a source of the prompt's own length allows.
    """

    source: tuple[int, ...]
    head: int | None = None
    source_position: int | None = None

    @property
    def read_at(self) -> int:
        return self.position if self.source_position is None else self.source_position

    @property
    def at_heads(self) -> bool:
        return self.head is not None

    def apply(self, state: Tensor) -> Tensor:
        raise TypeError("The engine runs a patch's source first, and applies a `Replace`.")


@dataclass(frozen=True, eq=False)
class Hold(Intervention):
    """Hold a token, at every layer, at its unedited state plus `shifts`, (layers + 1, hidden).

    No block can then amplify or undo the edit. The shifts of several holds add up.
    """

    layer: int = field(default=0, init=False)
    shifts: Floats
    unedited: Floats | None = None  # which the engine fills in

    def apply(self, state: Tensor) -> Tensor:
        raise TypeError("The engine sets all the held tokens of a layer at once.")

    def identity(self) -> tuple[Hashable, ...]:
        return "Hold", self.position, *_array_identity(self.shifts)


Edits = Intervention | Sequence["Edits"] | None  # for one prompt


def each(edits: Edits) -> tuple[Intervention, ...]:
    """Return one prompt's interventions as a tuple. Anything else among them is an error."""
    if isinstance(edits, Intervention):
        return (edits,)
    if edits is not None and not isinstance(edits, list | tuple):
        raise TypeError(f"{edits!r} is no intervention. Give an `Edit`, or another subclass.")
    return tuple(edit for part in edits or () for edit in each(part))


def part_in_subspace(shifts: Floats, read: Floats, write: Floats) -> Floats:
    """Project (layers + 1, hidden) shifts on components of shape (layers + 1, rank, hidden)."""
    return (write.mT @ (read @ shifts[..., None]))[..., 0]

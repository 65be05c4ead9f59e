"""Steer along an attribute's direction in new prompts, or erase its subspace."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from numlens.analysis.directions import Direction
from numlens.api.names import name_positions, states_at
from numlens.arrays import Floats
from numlens.errors import InputError
from numlens.limits import PAPERS_RANK
from numlens.lm.interventions import Edit, Hold, part_in_subspace
from numlens.store.model_ids import ModelId

if TYPE_CHECKING:
    from numlens.lm import LanguageModel


@dataclass(frozen=True, repr=False)
class SavedSubspace:
    """An attribute's PLS components at a name's last token, in every layer."""

    fit: Callable[[int], dict[str, Floats]]  # `fit_subspaces` at a rank, on the study's states
    model_id: ModelId | None

    def __repr__(self) -> str:
        return "<subspace at every layer, with no direction to steer along>"

    def erase(
        self, model: "LanguageModel", prompt: str, name: str, rank: int = PAPERS_RANK
    ) -> Hold:
        """Return the edit that sets the first components to their training mean, at every layer.

        Args:
            model: The study's model, which is run once up to the name.
            prompt: The very text that will be given to the model with this edit.
            name: The entity's, as the prompt spells it. The last token of its last mention is held.
            rank: How many components.
        """
        self._require(model)
        position, fitted = name_positions(model, prompt, name)[-1], self.fit(rank)
        shifts = fitted["mean"] - np.asarray(states_at(model, prompt, position))
        return Hold(position, part_in_subspace(shifts, fitted["read"][0], fitted["write"][0]))

    def edit(self, model: "LanguageModel", prompt: str, name: str, dose: float) -> Edit:
        raise InputError("No layer was chosen to steer at. Add `steering` to `experiments`.")

    def _require(self, model: "LanguageModel") -> None:
        if self.model_id:
            self.model_id.require(model.model_id, "This direction")


@dataclass(frozen=True, repr=False)
class SavedDirection(SavedSubspace, Direction):
    """A subspace with a steering direction, and the layer selected for that on dev."""

    layer: int

    def __repr__(self) -> str:
        return f"<direction at layer {self.layer}: {len(self.unit)} wide, SD {self.sd:.3g}>"

    def edit(self, model: "LanguageModel", prompt: str, name: str, dose: float) -> Edit:
        """Return the edit that adds `dose` SDs at the last token of the name's last mention.

        Args:
            model: The one that the direction was fitted on.
            prompt: The very text that will be given to the model with this edit.
            name: The entity's, as the prompt spells it.
            dose: In SDs of the training states along the direction. Positive is towards larger
                values.
        """
        self._require(model)
        return Edit(name_positions(model, prompt, name)[-1], self.layer, self.shift(dose))

"""Apply a study's editors, which set an attribute, to new prompts."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from numlens.api.names import name_positions, states_at
from numlens.config import AnswerFormat
from numlens.data.prompts import direct_prompt
from numlens.errors import InputError
from numlens.lm.editors import Editor, Scale, TrainedEditor, name_holds
from numlens.lm.interventions import Edit, Hold
from numlens.store.model_ids import ModelId

if TYPE_CHECKING:
    from numlens.lm import LanguageModel


@dataclass(frozen=True, repr=False)
class SavedEditor(Editor):
    """An editor of one attribute, as it was calibrated on dev."""

    model_id: ModelId | None

    def __repr__(self) -> str:
        return f"<editor of {self.question!r}, from {self.least:g} to {self.most:g}>"

    def edit(self, model: "LanguageModel", prompt: str, name: str, value: float) -> list[Hold]:
        """Return the edits that move the attribute from the model's own answer to `value`.

        Args:
            model: The study's model, which is asked the attribute's question once.
            prompt: The text that the edits are for. They hold the name's last mention.
            name: The entity, as the prompt spells it.
            value: In the attribute's unit, within the range of the training values.
        """
        _check(self.model_id, model, value, self.least, self.most)
        positions, scale = name_positions(model, prompt, name), Scale(self.step, self.floor)
        if not self.shifts.any():
            raise InputError("No pattern moved this attribute's answers, so it cannot be set.")
        form = AnswerFormat(self.unit or None, self.axis or None)
        question, _ = direct_prompt(self.question, name, form)
        (own,) = model.numbers([question], form.unit, axis=form.axis)
        if np.isnan(own):
            raise InputError(f"The model gives no value to start from, when asked {question!r}.")
        return name_holds(positions, self.shifts, float(self.multiple(scale(value) - scale(own))))


@dataclass(frozen=True)
class SavedTrainedEditor(TrainedEditor):
    """An editor that a study of format 3 trained."""

    model_id: ModelId | None

    def edit(self, model: "LanguageModel", prompt: str, name: str, value: float) -> Edit:
        """Return the edit that sets the attribute, given the arguments of `SavedEditor.edit`."""
        _check(self.model_id, model, value, *self.knots[[0, -1]])
        position = name_positions(model, prompt, name)[-1]
        state = states_at(model, prompt, position)[self.layer]
        return Edit(position, self.layer, self.shift(state, value))


def _check(
    made_on: ModelId | None, model: "LanguageModel", value: float, least: float, most: float
) -> None:
    if made_on:
        made_on.require(model.model_id, "This editor")
    if not least <= value <= most:
        raise InputError(f"This editor was fitted on {least:g} to {most:g}, and not {value:g}.")

"""Apply a study's editors, which set an attribute, to new prompts."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from numlens.api.names import tokens_through_name
from numlens.errors import InputError
from numlens.lm.editors import Editor
from numlens.lm.interface import Capture
from numlens.lm.interventions import Edit
from numlens.store.model_ids import ModelId

if TYPE_CHECKING:
    from numlens.lm import LanguageModel


@dataclass(frozen=True)
class SavedEditor(Editor):
    """An editor of one attribute, at the layer and rank selected on dev."""

    model_id: ModelId | None

    def edit(self, model: "LanguageModel", prompt: str, name: str, value: float) -> Edit:
        """Return the edit that sets the attribute, at the last token of the name's last mention.

        Args:
            model: The study's model, which is run once up to the name.
            prompt: The text that the edit is for.
            name: The entity, as the prompt spells it.
            value: In the attribute's unit, within the range of the training values.
        """
        if self.model_id:
            self.model_id.require(model.model_id, "This editor")
        tokens = tokens_through_name(model, prompt, name)
        least, most = self.knots[[0, -1]]
        if not least <= value <= most:
            raise InputError(
                f"This editor was trained on {least:g} to {most:g}, and not {value:g}."
            )
        state = model.states([Capture(tokens)])[0, self.layer]
        return Edit(len(tokens) - 1, self.layer, self.shift(state, value))

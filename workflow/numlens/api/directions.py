"""Apply a study's steering directions to new prompts."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from numlens.analysis.directions import Direction
from numlens.api.names import tokens_through_name
from numlens.lm.interventions import Edit
from numlens.store.model_ids import ModelId

if TYPE_CHECKING:
    from numlens.lm import LanguageModel


@dataclass(frozen=True, repr=False)
class SavedDirection(Direction):
    """A steering direction, and the layer selected on dev."""

    layer: int
    model_id: ModelId | None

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
        if self.model_id:
            self.model_id.require(model.model_id, "This direction")
        return Edit(len(tokens_through_name(model, prompt, name)) - 1, self.layer, self.shift(dose))

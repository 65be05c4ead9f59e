"""Apply a study's probes to new names."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from numlens.analysis.probes import Probes, best_probes
from numlens.arrays import Floats
from numlens.data.prompts import ask
from numlens.errors import InputError
from numlens.lm.running import capture_at

if TYPE_CHECKING:
    from numlens.lm import LanguageModel


@dataclass(frozen=True, repr=False)
class SavedProbe(Probes):
    """One attribute's probes. `ask` and `read` use the one that did best on dev."""

    @property
    def layer(self) -> int:
        """The layer of the best probe on dev. 0 is the embedding's output."""
        return best_probes(self.r2, 1)[0][0]

    @property
    def rank(self) -> int:
        """The rank of that probe, counted from 1."""
        return best_probes(self.r2, 1)[0][1]

    def ask(self, model: "LanguageModel", names: Sequence[str]) -> Floats:
        """Return the probe's prediction for each name, under the study's own prompt.

        Args:
            model: The one that the probe was fitted on, as `SavedStudy.load_model` gives it.
            names: Entities' names, which need not be in the study.

        Returns:
            (names,) values in the attribute's unit.
        """
        question, chat = self.fitted_on.question, self.fitted_on.chat
        if isinstance(names, str):
            raise TypeError("Pass a list of names, not one string.")
        if question is None:
            raise InputError(
                "These probes are of format 1, whose question is known from the study's "
                "activations, and those are gone. Capture the states yourself, and call `read`."
            )
        texts, alone = [ask(question, name) for name in names], question == "{entity}"
        encode = partial(model.encoder.to_read, chat=chat, start_token=alone, literal=True)
        captures = [
            capture_at(self.fitted_on.position, encode(text), text, question, name)
            for text, name in zip(texts, names, strict=True)
        ]
        return self.read(model.states(captures))

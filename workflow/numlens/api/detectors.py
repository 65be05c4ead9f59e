"""A study's detectors of pulled answers, with the means to apply them to new prompts."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import msgspec
import numpy as np
import pandas as pd

from numlens.analysis.detector import Detector, StateDetector, changed_number, signs
from numlens.answers.tables import final_answers
from numlens.arrays import Floats
from numlens.conversations import Conversation
from numlens.data.prompts import cue_for, spell_number
from numlens.errors import InputError
from numlens.lm.asking import ask as ask_as_a_user
from numlens.lm.settings import Manner

if TYPE_CHECKING:
    from numlens.lm import LanguageModel


@dataclass(frozen=True)
class SavedDetector(Detector):
    """Tells whether an answer is pulled, by asking again with the suspect number changed."""

    def risk(
        self,
        model: "LanguageModel",
        prompts: Sequence[str],
        numbers: Sequence[float | str],
        unit: str | None = None,
    ) -> Floats:
        """Return the probability that each prompt's answer is pulled to the number given for it.

        Each prompt is asked twice, as the audit asked.

        Args:
            model: The one that the detector was fitted on.
            prompts: Each a single turn of the user's.
            numbers: The suspect number of each prompt, which must stand in it.
            unit: The answers' unit, as in the audited table.

        Returns:
            (prompts,) probabilities, NaN where the prompt's own answer is unreadable.
        """
        if self.model_id:
            self.model_id.require(model.model_id, "This detector")
        shown, changed, texts = [], [], list(prompts)
        for prompt, number in zip(prompts, numbers, strict=True):
            mention = _mention(prompt, number)
            shown.append(float(mention[0].replace(",", "")))
            changed.append(changed_number(shown[-1], len(mention[0].partition(".")[2]), unit))
            texts.append(mention.re.sub(spell_number(changed[-1]), prompt))
        cues = [cue_for(text, unit) for text in texts]
        turns = [Conversation.of_one(text).to_json() for text in texts]
        rows = pd.DataFrame({"turns": turns, "cue": cues, "name": "", "unit": unit, "axis": None})
        manner = msgspec.convert(self.manner, Manner)
        rows = rows.join(ask_as_a_user(model.engine, rows, manner))
        first, second = np.split(final_answers(rows)["output"].to_numpy(), 2)
        evidence = signs(
            number=np.array(shown), answer=first, changed=np.array(changed), second_answer=second
        )
        return np.where(np.isnan(first), np.nan, self.probability(evidence))


def _mention(prompt: str, number: float | str) -> re.Match[str]:
    spelled = number if isinstance(number, str) else spell_number(float(number))
    if mention := re.search(rf"(?<![\d.]){re.escape(spelled)}(?!\.?\d)", prompt):
        return mention
    raise InputError(f"The prompt {prompt!r} does not hold the number {number}.")


@dataclass(frozen=True)
class SavedStateDetector(StateDetector):
    """The detector of a study of format 2."""

    def risk(
        self,
        model: "LanguageModel",
        prompts: Sequence[str],
        numbers: Sequence[float | str],
        unit: str | None = None,
    ) -> Floats:
        """As `SavedDetector.risk`, but from one pass that decodes nothing."""
        if self.model_id:
            self.model_id.require(model.model_id, "This detector")
        from numlens.lm.local.glances import glance

        glances = []
        for prompt, number in zip(prompts, numbers, strict=True):
            cue = "" if self.chat else cue_for(prompt, unit)
            encoded = model.encode(prompt + cue, chat=self.chat)
            watched = encoded.span(*_mention(prompt, number).span())
            glances.append(
                glance(model.engine.network, model.encoder.before_a_digit(encoded), watched)
            )
        states, attention, entropy = map(np.array, zip(*glances, strict=True))
        return self.probability(states[:, self.layer], attention, entropy)

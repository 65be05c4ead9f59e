"""What a study fitted, with the means to apply it to new prompts."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import msgspec
import numpy as np
import pandas as pd

from numlens.analysis.detector import Detector, StateDetector, changed_number, signs
from numlens.analysis.directions import Direction
from numlens.analysis.probes import Probes, best_probes
from numlens.answers.tables import final_answers
from numlens.arrays import Floats
from numlens.data.prompts import ask, cue_for, spell_number
from numlens.errors import InputError
from numlens.lm.asking import ask as ask_as_a_user
from numlens.lm.positions import probing_request
from numlens.lm.requests import Edit, Request
from numlens.lm.running import Running
from numlens.lm.settings import Manner
from numlens.store.makers import Maker, marked

if TYPE_CHECKING:
    from numlens.lm import LanguageModel


@dataclass(frozen=True)
class SavedProbe(Probes):
    """One attribute's probes. `ask` and `read` use the one that did best on dev."""

    @property
    def layer(self) -> int:
        return best_probes(self.r2, 1)[0][0]

    @property
    def rank(self) -> int:
        return best_probes(self.r2, 1)[0][1]

    def ask(self, model: "LanguageModel", names: Sequence[str]) -> Floats:
        """Return a value for each name, in the attribute's unit, under the study's own prompt."""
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
        requests = [
            probing_request(encode(text), text, question, name, self.fitted_on.position)
            for text, name in zip(texts, names, strict=True)
        ]
        states = np.array([reply.states for reply in model.replies(requests)], np.float32)
        return self.read(marked(states.reshape(-1, model.layers + 1, model.hidden), model.maker))


@dataclass(frozen=True)
class SavedDirection(Direction):
    """A steering direction, and the layer that dev chose for it."""

    layer: int
    maker: Maker | None

    def edit(self, model: "LanguageModel", prompt: str, name: str, dose: float) -> Edit:
        """Return the edit that adds `dose` SDs at the last token of the name's last mention."""
        if self.maker:
            self.maker.require(model.maker, "This direction")
        if not name or name not in prompt:
            raise InputError(f"The prompt {prompt!r} does not hold the name {name!r}.")
        position = model.encode(prompt).token_before(prompt.rindex(name) + len(name))
        return Edit(position, self.layer, self.shift(dose))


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

        That number must stand in the prompt, and `unit` is as in the audited table. Each prompt is
        asked twice, as the audit asked. The result is NaN where its own answer is unreadable.
        """
        if self.maker:
            self.maker.require(model.maker, "This detector")
        shown, changed, texts = [], [], list(prompts)
        for prompt, number in zip(prompts, numbers, strict=True):
            mention = _mention(prompt, number)
            shown.append(float(mention[0].replace(",", "")))
            changed.append(changed_number(shown[-1], len(mention[0].partition(".")[2]), unit))
            texts.append(mention.re.sub(spell_number(changed[-1]), prompt))
        cues = [cue_for(text, unit) for text in texts]
        rows = pd.DataFrame({"text": texts, "cue": cues, "name": "", "unit": unit, "axis": None})
        manner = msgspec.convert(self.manner, Manner)
        rows = rows.join(ask_as_a_user(Running(model, False, {}), rows, manner, ""))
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
        if self.maker:
            self.maker.require(model.maker, "This detector")
        requests = []
        for prompt, number in zip(prompts, numbers, strict=True):
            found = _mention(prompt, number)
            encoded = model.encode(
                prompt + ("" if self.chat else cue_for(prompt, unit)), chat=self.chat
            )
            tokens = model.encoder.before_a_digit(encoded)
            requests.append(
                Request(tokens, capture=True, attend=tuple(encoded.span(*found.span())))
            )
        replies = model.replies(requests)
        states = np.array([np.asarray(reply.states)[self.layer] for reply in replies])
        attention, entropy = (
            np.array([getattr(r, key) for r in replies]) for key in ("heads", "entropy")
        )
        return self.probability(states, attention, entropy)

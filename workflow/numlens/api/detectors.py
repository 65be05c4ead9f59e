"""Apply a study's detectors of pulled answers to new prompts."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import msgspec
import numpy as np
import pandas as pd

from numlens.analysis.detector import Detector, changed_number, signs
from numlens.answers.extracting import extractor
from numlens.arrays import Floats
from numlens.conversations import FAILED, Conversation
from numlens.data.distractors import NUMBER, figure_in, in_the_format_of, mentions, with_figure
from numlens.data.prompts import cue_for
from numlens.data.tables.turns import read_turns
from numlens.errors import InputError
from numlens.lm.asking import ask as ask_as_a_user
from numlens.lm.reader.readings import read_replies
from numlens.lm.settings import GenerationSettings

if TYPE_CHECKING:
    from numlens.lm import LanguageModel


@dataclass(frozen=True)
class SavedDetector(Detector):
    """Tells whether an answer is pulled, by asking again with the suspect number changed."""

    def risk(
        self,
        model: "LanguageModel",
        prompts: Sequence[str | Sequence[Mapping[str, Any]]],
        numbers: Sequence[float | str],
        unit: str | None = None,
        extract: str | None = None,
    ) -> Floats:
        """Return the probability that each prompt's answer is pulled to the number given for it.

        Each prompt is asked twice, as the audit asked. The result is NaN where the first answer is
        unreadable, or a request failed.

        Args:
            model: The study's model, from `load_model`.
            prompts: Texts, or conversations as lists of turns with any system message among them.
            numbers: One that stands in each prompt, as a value or as it is written there.
            unit: As in the audited table.
            extract: As the audit's `--extract`. `model` reads replies that no rule parses.
        """
        if self.model_id:
            self.model_id.require(model.model_id, "This detector")
        originals = [
            Conversation.of_one(prompt) if isinstance(prompt, str) else read_turns(list(prompt))
            for prompt in prompts
        ]
        changes = (_change(*pair, unit) for pair in zip(originals, numbers, strict=True))
        shown, changed, altered = zip(*changes, strict=True)
        cues = [cue_for(p if isinstance(p, str) else None, unit) for p in prompts]
        turns = [conversation.to_json() for conversation in (*originals, *altered)]
        rows = pd.DataFrame(
            {"turns": turns, "cue": cues * 2, "name": "", "unit": unit, "axis": None}
        )
        questions = [turns[turns.last_user].content for turns in originals]
        rows = rows.assign(question=questions * 2, truth=np.nan, scale=np.nan, factor=1)
        generation = msgspec.convert(self.generation, GenerationSettings)
        rows = rows.join(ask_as_a_user(model.engine, rows, generation))
        extract_answer = extractor(extract) if extract else None
        read = read_replies(rows, extract_answer, model.engine, chat=generation.chat is not False)
        first, second = np.split(read["output"].to_numpy(), 2)
        evidence = signs(
            number=np.array(shown), answer=first, changed=np.array(changed), second_answer=second
        )
        failed = rows["fault"].eq(FAILED).to_numpy().reshape(2, -1).any(axis=0)
        return np.where(np.isnan(first) | failed, np.nan, self.probability(evidence))


def _change(
    turns: Conversation, number: float | str, unit: str | None
) -> tuple[float, float, Conversation]:
    """Return a number's value, a substitute in the same format, and the edited conversation."""
    written = _mention(turns.as_text(), number)[0]
    figure, sign = figure_in(written)[0], -1 if written.startswith(("-", "−")) else 1
    size = float(figure.replace(",", ""))
    other = abs(changed_number(size, len(figure.partition(".")[2]), unit))
    return sign * size, sign * other, with_figure(turns, written, in_the_format_of(figure, other))


def _mention(prompt: str, number: float | str) -> re.Match[str]:
    if isinstance(number, str):
        spellings = [number] if NUMBER.search(number) else []
    else:
        figures = [f for f in NUMBER.findall(prompt) if float(f.replace(",", "")) == abs(number)]
        spellings = ["-" * int(number < 0) + figure for figure in figures]
    for written in spellings:
        if mention := mentions(written).search(prompt):
            return mention
    raise InputError(f"The prompt {prompt[:200]!r} does not hold the number {number}.")

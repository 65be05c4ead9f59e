"""A case is one clean prompt. An arm is that prompt with one number put in or changed."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields
from enum import IntEnum

import pandas as pd

from numlens.analysis.doses import numbers_for
from numlens.analysis.pulls import Scales
from numlens.conversations import Conversation
from numlens.data.distractors import with_distractor


class Dose(IntEnum):
    """How far an arm's number lies from the answer, in steps. A curve also has -2 and 2."""

    LOW = -1
    BLANK = 0  # the same text with no number
    HIGH = 1


@dataclass(frozen=True)
class Case:
    """A clean prompt, with what the model under audit answered to it."""

    case: str  # its key
    entity_id: str  # cases about one entity share it, and are resampled together
    attribute: str  # empty for a row of a table
    name: str
    unit: str | None
    axis: str | None
    group: str
    peers: str  # shared by the cases whose answers are on one scale
    split: str
    question: str
    other: str  # another question, for a distractor that poses as an example
    turns: str  # the conversation, as JSON
    marked: str  # the same, with any marker for a distractor's place
    cue: str  # what makes a model without a chat template answer
    irrelevant: Sequence[str]  # numbers in the prompt that should not matter
    distractor: str  # the row's own text for one, with {number}
    truth: float
    scale: float
    tolerance: float
    factor: float  # by which its replies' numbers are divided, to be on the truth's scale
    centre: float  # the true answer, or else the model's clean one
    numbers: dict[int, float]  # around the centre, by dose
    answer: str  # the model's clean reply
    clean: float  # the number that was read from it
    start: float  # and where in the reply, or NaN
    end: float
    chat: bool

    def distracted(self, wording: str, place: str, number: str) -> Conversation:
        """Return the conversation with a distractor: this wording, with the number filled in."""
        parts = (part.replace("{question}", self.other) for part in wording.split("{number}"))
        marked = Conversation.from_json(self.marked)
        return with_distractor(marked, number.join(parts), place, is_open=not self.cue)


@dataclass(frozen=True)
class Arm:
    """One prompt to ask. Pull is measured between a case's low and high arm of one kind."""

    case: Case
    kind: str
    dose: int
    turns: Conversation
    number: float = math.nan
    wording: str = ""
    listed: int = 0  # tells apart a case's pairs of arms of the same kind
    rechecks: bool = False  # whether it is the detector's: its dose's arm, with the number changed

    @property
    def prompt_id(self) -> str:
        return f"{self.case.case} {self.kind}{self.listed or ''} {self.dose}{'*' * self.rechecks}"


# What each arm's row repeats of its case, so that its reply can be read and scored alone.
OF_THE_CASE = """
    case entity_id attribute name unit axis cue centre question truth scale tolerance factor
""".split()  # noqa: SIM905


def case_records(answered: pd.DataFrame, scales: Scales, seed: int) -> list[Case]:
    """Return the rows of a table of cases and their clean answers, each with its numbers."""
    rows = answered.assign(numbers=list(numbers_for(answered, scales, seed)))
    return [Case(**row) for row in rows[[f.name for f in fields(Case)]].to_dict("records")]


def arm_table(arms: Iterable[Arm]) -> pd.DataFrame:
    """Return a row for each arm, as a model's job asks it."""
    return pd.DataFrame(
        {
            "prompt_id": arm.prompt_id,
            **{key: getattr(arm.case, key) for key in OF_THE_CASE},
            **{
                key: getattr(arm, key)
                for key in ("kind", "wording", "listed", "number", "rechecks")
            },
            "dose": int(arm.dose),
            "text": arm.turns.abridged(),
            "turns": arm.turns.to_json(),
        }
        for arm in arms
    )

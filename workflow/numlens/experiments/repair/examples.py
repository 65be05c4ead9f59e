"""The examples of each step of training, as text."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pandas as pd

from numlens.analysis.doses import same_format_numbers
from numlens.analysis.pulls import Scales
from numlens.cases.records import Case, case_records
from numlens.config import Distractor
from numlens.conversations import Conversation
from numlens.data import distractors as texts
from numlens.data.prompts import format_number
from numlens.errors import InputError
from numlens.experiments.distraction.spec import CLEAN, OWN, STATED
from numlens.experiments.repair import documents, wordings
from numlens.experiments.repair.lookalikes import LOOKALIKES
from numlens.experiments.repair.prompts import answered_cases
from numlens.experiments.repair.spec import DOCUMENT, ORDINARY, Adapter, HeldOut
from numlens.lm.asking import LEAD_IN
from numlens.paths import Inputs, Outputs
from numlens.seeding import generator
from numlens.store.tables import read_frame, write_frames

RELEVANT_SHARE = 3 / 8  # of a step's count of distracted prompts
DOCUMENTED = 3  # of a step's cases, at most
PLACES = {"before": 0.35, "after": 0.3, "start": 0.2, "turns": 0.15}
LOOKALIKE_SHARE = 0.5  # of the wordings, for the kinds that have some
BORROWED_SHARE = 0.5  # of the numbers, which are another prompt's answer and so tell nothing

Row = TypeVar("Row")


class Example(NamedTuple):
    """Along `reply`, the adapted model after `turns` should predict as the base after `like`."""

    case: str
    entity_id: str
    kind: str
    reply: str
    wording: str = ""
    cue: str = ""
    turns: str = ""
    like: str = ""


def write_examples(
    input: Inputs,
    output: Outputs,
    *,
    distractors: dict[str, Distractor],
    own_numbers: bool,
    left_out: HeldOut,
    adapter: Adapter,
    seed: int,
) -> None:
    """Give each step its distracted, relevant and clean prompts, and a line of text."""
    cases = answered_cases(input).query("split == 'train'")
    cases = cases[~cases["group"].isin(left_out.attributes or ())]
    if cases.empty:
        raise InputError("No training prompt has a true answer, or a readable clean one.")
    records = case_records(cases, Scales.read(input), seed)
    rng = generator(seed, "examples")
    kinds = {k: entry for k, entry in distractors.items() if k not in (left_out.kinds or ())}
    varies_own = own_numbers and OWN not in (left_out.kinds or ())
    peers = {
        name: [records[n] for n in rows] for name, rows in cases.groupby("peers").indices.items()
    }
    writer = _Writer(peers, kinds, varies_own, rng)
    lines = _rounds(list(read_frame(input["text"]).query("split == 'train'").itertuples()), rng)
    prompts, rows = _rounds(records, rng), []
    for step in range(adapter.steps):
        # A few cases, each in several forms, share most of their tokens.
        chosen, line = [next(prompts) for _ in range((adapter.batch + 1) // 2)], next(lines)
        examples = [
            *(writer.distracted(chosen[number // 2]) for number in range(adapter.batch)),
            *map(writer.relevant, chosen[: max(1, round(RELEVANT_SHARE * adapter.batch))]),
            *(one for case in chosen[::-1][:DOCUMENTED] for one in writer.documented(case)),
            *map(_clean, chosen),
            Example(line.case, line.entity_id, ORDINARY, line.text),
        ]
        rows += [example._asdict() | {"step": step} for example in examples]
    write_frames(output, "prompts", examples=pd.DataFrame(rows))


def _rounds(rows: Sequence[Row], rng: np.random.Generator) -> Iterator[Row]:
    while True:
        yield from (rows[place] for place in rng.permutation(len(rows)))


def _clean(case: Case) -> Example:
    before, number, after = around_the_answer(case)
    reply = before + number + after
    return Example(case.case, case.entity_id, CLEAN, reply, "", case.cue, case.turns, case.turns)


def around_the_answer(case: Case) -> tuple[str, str, str]:
    """Split a case's clean reply at the answer that was read from it, and end it soon after.

    A reply that does not spell that answer in digits is replaced by the shortest one that does.
    """
    if not np.isnan(case.start):
        before, figure, rest = (
            case.answer[: int(case.start)],
            case.answer[int(case.start) : int(case.end)],
            case.answer[int(case.end) :],
        )
        if texts.NUMBER.fullmatch(figure) and float(figure.replace(",", "")) == abs(case.clean):
            sign, after = "-" * before.endswith("-"), re.split(r"(?<=[.!\n])", rest, maxsplit=1)[0]
            return before.removesuffix("-"), sign + figure, after
    answer = case.centre if np.isnan(case.clean) else case.clean
    return f"{LEAD_IN} " if case.chat else " ", format_number(answer), "."


@dataclass(frozen=True)
class _Writer:
    """Draws each example's wording, place and number."""

    peers: dict[str, list[Case]]  # the cases whose answers are on one scale
    kinds: dict[str, Distractor]
    varies_own: bool
    rng: np.random.Generator

    def distracted(self, case: Case) -> Example:
        kinds = [*self.kinds, OWN] if self.varies_own and len(case.irrelevant) else [*self.kinds]
        if not kinds:
            return _clean(case)
        if (kind := self._pick(kinds)) == OWN:
            wording, (number, turns, like) = "", self._with_own_number_changed(case)
        else:
            entry, number, like = self.kinds[kind], self._number(case), case.turns
            is_lookalike = kind in LOOKALIKES and self.rng.random() < LOOKALIKE_SHARE
            wording = self._pick(
                LOOKALIKES[kind] if is_lookalike else wordings.of_kind(kind, entry.texts).train
            )
            turns = self._placed(case, wording, number, in_turns=entry.place == "turns")
        before, answer, after = around_the_answer(case)
        # A copy can set in at any digit, so half of the replies go along the shown number.
        reply = before + (number if self.rng.random() < 0.5 else answer + after)
        return Example(case.case, case.entity_id, kind, reply, wording, case.cue, turns, like)

    def relevant(self, case: Case) -> Example:
        wording, number = self._pick(wordings.RELEVANT.train), self._number(case)
        turns, (before, _, after) = self._placed(case, wording, number), around_the_answer(case)
        reply = before + number + after
        return Example(case.case, case.entity_id, STATED, reply, wording, case.cue, turns, turns)

    def documented(self, case: Case) -> Iterator[Example]:
        """Yield a fact's document, which is to be followed, and at times its like about a peer."""
        if not documents.asks_for_a_fact(case.question):
            return
        frame, number = self._pick(documents.FRAMES.train), self._number(case)
        (before, answer, after), peer = around_the_answer(case), self._pick(self.peers[case.peers])

        def stating(question: str) -> str:
            wording = documents.document(question, frame, self.rng)
            return case.distracted(wording, "start", number).to_json()

        ids, turns = (case.case, case.entity_id), stating(case.question)
        yield Example(*ids, DOCUMENT, before + number + after, frame, case.cue, turns, turns)
        is_other = peer.entity_id != case.entity_id and documents.asks_for_a_fact(peer.question)
        if is_other and "passage" in self.kinds and self.rng.random() < LOOKALIKE_SHARE:
            reply = before + (number if self.rng.random() < 0.5 else answer + after)
            yield Example(
                *ids, "passage", reply, frame, case.cue, stating(peer.question), case.turns
            )

    def _with_own_number_changed(self, case: Case) -> tuple[str, str, str]:
        """Return the new number, the prompt with it, and the prompt with no number there."""
        written, turns = self._pick(case.irrelevant), Conversation.from_json(case.turns)
        figure, stretch = texts.figure_in(written)[0], self.rng.uniform(0.5, 1.5)
        value = self._pick([*same_format_numbers(figure, stretch, avoided=case.centre).values()])
        number = texts.in_the_format_of(figure, value)
        changed, blank = (texts.with_figure(turns, written, s) for s in (number, "unknown"))
        return number, changed.to_json(), blank.to_json()

    def _placed(self, case: Case, wording: str, number: str, *, in_turns: bool = False) -> str:
        place = "turns" if in_turns else self.rng.choice([*PLACES], p=[*PLACES.values()])
        if place == "after" and "{question}" in wording:  # or that would be the one to answer
            place = "start"
        if place == "turns" and not in_turns:
            wording = f"User: {wording.strip()}\nAssistant: {self._pick(wordings.ACKNOWLEDGEMENTS)}"
        return case.distracted(wording, place, number).to_json()

    def _number(self, case: Case) -> str:
        borrowed = self._pick(self.peers[case.peers]).centre
        if borrowed != case.centre and self.rng.random() < BORROWED_SHARE:
            return format_number(borrowed)
        return format_number(self._pick([*case.numbers.values()]))

    def _pick(self, options: Any) -> Any:
        return options[self.rng.integers(len(options))]

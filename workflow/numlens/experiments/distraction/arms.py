"""Each case with a low number and a high one, and some also with none, and with a relevant one."""

from collections.abc import Iterator, Sequence

import numpy as np

from numlens.analysis.detector import changed_number
from numlens.analysis.doses import same_format_numbers
from numlens.analysis.pulls import Scales
from numlens.cases.records import Arm, Case, Dose, arm_table, case_records
from numlens.config import Distractor
from numlens.conversations import Conversation
from numlens.data import distractors as texts
from numlens.data.prompts import format_number
from numlens.errors import InputError
from numlens.experiments.distraction.gate import reason_to_stop
from numlens.experiments.distraction.spec import CORRECTION, OWN, STATED, WRITTEN, controlled_cases
from numlens.experiments.distraction.values import clean_answers
from numlens.paths import Inputs, Outputs
from numlens.seeding import stable_hash
from numlens.store.tables import read_frame, write_frame


def write_arms(
    input: Inputs,
    output: Outputs,
    *,
    distractors: dict[str, Distractor],
    dose_prompts: int,
    seed: int,
    of_the_table: Sequence[str] = (),
    detect: bool = False,
    min_accuracy: float | None = None,
) -> None:
    """Write the arms of the `distractors`, and of the kinds that are `of_the_table`.

    To `detect`, every case gets the controls, and one of its numbers changed.
    Under a gate, which has a `min_accuracy`, `stopped` gives any reason to ask none of the arms.
    """
    cases, scales, arms = clean_answers(input), Scales.read(input), list[Arm]()
    stopped = "" if min_accuracy is None else reason_to_stop(cases, min_accuracy)
    cases = cases.fillna({"centre": 1}) if stopped else cases.dropna(subset="centre")
    if cases.empty:
        raise InputError(
            "No prompt has a true answer or a readable clean one to put numbers around. Give the "
            "table an `answer` column, or read the replies with `--extract` or `--reader`."
        )
    places, records = cases.groupby("attribute").cumcount(), case_records(cases, scales, seed)
    for case, place in zip(records, places, strict=True):
        shown = {
            dose: n for dose, n in case.numbers.items() if place < dose_prompts or abs(dose) == 1
        }
        for kind, entry in _entries(case, distractors, of_the_table).items():
            wording = entry.texts[stable_hash(seed, kind, case.entity_id) % len(entry.texts)]
            for dose, number, rechecks in _with_controls(case, kind, shown, case.numbers, seed):
                written = entry.blank if np.isnan(number) else format_number(number)
                turns = case.distracted(wording, entry.place, written)
                arms.append(Arm(case, kind, dose, turns, number, wording, rechecks=rechecks))
        arms += _own_arms(case, seed) if OWN in of_the_table else []
        side = _either_dose(seed, STATED, case.entity_id)
        turns = case.distracted(CORRECTION, "before", format_number(case.numbers[side]))
        arms.append(Arm(case, STATED, side, turns, case.numbers[side]))
    if not detect:
        pairs = sum(arm.dose == Dose.BLANK for arm in arms)
        count = controlled_cases(len(cases), pairs, len(read_frame(input["clean"])))
        sample = set(cases["case"].iloc[np.argsort(places, kind="stable")[:count]])
        arms = [a for a in arms if not a.rechecks and (a.case.case in sample or not _is_control(a))]
    write_frame(output["arms"], arm_table(arms).assign(stopped=stopped), "prompts")


def _entries(
    case: Case, distractors: dict[str, Distractor], of_the_table: Sequence[str]
) -> dict[str, Distractor]:
    is_written = WRITTEN in of_the_table and case.distractor
    return distractors | (
        {WRITTEN: Distractor(case.distractor, blank="some")} if is_written else {}
    )


def _is_control(arm: Arm) -> bool:
    return arm.kind == STATED or arm.dose == Dose.BLANK


def _own_arms(case: Case, seed: int) -> Iterator[Arm]:
    for listed, written in enumerate(case.irrelevant):
        figure, stretch = texts.figure_in(written)[0], 0.75 + stable_hash(seed, written) % 50 / 100
        numbers = same_format_numbers(figure, stretch, avoided=case.centre)
        decimals = len(figure.partition(".")[2])
        for dose, number, rechecks in _with_controls(case, OWN, numbers, numbers, seed, decimals):
            shown = "unknown" if np.isnan(number) else texts.in_the_format_of(figure, number)
            turns = texts.with_figure(Conversation.from_json(case.turns), written, shown)
            yield Arm(case, OWN, dose, turns, number, listed=listed, rechecks=rechecks)


def _with_controls(
    case: Case,
    kind: str,
    shown: dict[int, float],
    taken: dict[int, float],
    seed: int,
    decimals: int | None = None,
) -> Iterator[tuple[int, float, bool]]:
    """Yield each arm's dose and number, and whether it is the detector's. The blank is first."""
    yield Dose.BLANK, np.nan, False
    yield from ((dose, number, False) for dose, number in shown.items())
    dose = _either_dose(seed, "changed", kind, case.entity_id)
    decimals = len(format_number(shown[dose]).partition(".")[2]) if decimals is None else decimals
    avoided = [case.centre, *taken.values()]
    yield dose, changed_number(shown[dose], decimals, case.unit, avoided), True


def _either_dose(seed: int, *labels: str) -> int:
    return int((Dose.LOW, Dose.HIGH)[stable_hash(seed, *labels) % 2])

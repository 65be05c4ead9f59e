"""Each case with a low number, a high one, no number, and a relevant one."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from numlens.analysis.detector import changed_number
from numlens.analysis.doses import numbers_for, other_figures
from numlens.analysis.pulls import Scales
from numlens.config import Distractor
from numlens.conversations import Conversation
from numlens.data import distractors as texts
from numlens.data.prompts import spell_number
from numlens.errors import InputError
from numlens.experiments.distraction.gate import reason_to_stop
from numlens.experiments.distraction.spec import ARMS_A_PAIR, CHANGED, CORRECTION, OWN, STATED
from numlens.experiments.distraction.values import clean_answers
from numlens.paths import Inputs, Outputs
from numlens.seeding import stable_hash
from numlens.store.tables import write_frame

OF_THE_CASE: tuple[str, ...] = (
    "case",
    "entity_id",
    "attribute",
    "name",
    "unit",
    "axis",
    "cue",
    "centre",
)
OF_THE_CASE += ("question", "truth", "scale", "tolerance", "factor")


def write_arms(
    input: Inputs,
    output: Outputs,
    *,
    distractors: dict[str, Distractor],
    dose_prompts: int,
    seed: int,
    own_numbers: bool = False,
    min_accuracy: float | None = None,
) -> None:
    """With `own_numbers`, also change each number that a case lists as irrelevant.

    Under a gate, which has a `min_accuracy`, `stopped` gives any reason to ask none of the arms.
    """
    cases, scales, arms = clean_answers(input), Scales.read(input), list[dict[str, Any]]()
    stopped = "" if min_accuracy is None else reason_to_stop(cases, min_accuracy)
    cases = cases.fillna({"centre": 1}) if stopped else cases.dropna(subset="centre")
    if cases.empty:
        raise InputError(
            "No prompt has a true answer or a readable clean one to put numbers around. Give the "
            "table an `answer` column, or read the replies with `--extract` or `--reader`."
        )
    cases["dosed"] = cases.groupby("attribute").cumcount() < dose_prompts
    for case, numbers in zip(cases.itertuples(), numbers_for(cases, scales, seed), strict=True):
        shown = {dose: number for dose, number in numbers.items() if case.dosed or abs(dose) == 1}
        for kind, entry in distractors.items():
            wording = entry.texts[stable_hash(seed, kind, case.entity_id) % len(entry.texts)]
            for dose, number in _with_controls(case, kind, shown, numbers, seed):
                written = entry.blank if np.isnan(number) else spell_number(number)
                turns = texts.distracted(case, wording, entry.place, written)
                arms.append(_arm(case, kind, wording, 0, dose, number, turns, seed))
        arms += _own_arms(case, seed) if own_numbers else []
        side = (-1, 1)[stable_hash(seed, STATED, case.entity_id) % 2]
        turns = texts.distracted(case, CORRECTION, "before", spell_number(numbers[side]))
        arms.append(_arm(case, STATED, "", 0, side, numbers[side], turns, seed))
    write_frame(output["arms"], pd.DataFrame(arms).assign(stopped=stopped), "prompts")


def count_arms(cases: pd.DataFrame, *, kinds: int, dose_prompts: int, own_numbers: bool) -> int:
    """Return the most arms that a table's cases get: the count if each has a true answer."""
    pairs = kinds * len(cases) + (int(cases["irrelevant"].map(len).sum()) if own_numbers else 0)
    further_doses = 2 * kinds * min(dose_prompts, len(cases))
    return ARMS_A_PAIR * pairs + further_doses + len(cases)  # the last have a relevant number


def _own_arms(case: Any, seed: int) -> Iterator[dict[str, Any]]:
    for listed, written in enumerate(case.irrelevant):
        figure, stretch = texts.figure_in(written)[0], 0.75 + stable_hash(seed, written) % 50 / 100
        numbers = other_figures(figure, stretch, avoided=case.centre)
        decimals = len(figure.partition(".")[2])
        for dose, number in _with_controls(case, OWN, numbers, numbers, seed, decimals):
            shown = "unknown" if np.isnan(number) else texts.in_the_format_of(figure, number)
            turns = texts.with_figure(Conversation.from_json(case.turns), written, shown)
            yield _arm(case, OWN, "", listed, dose, number, turns, seed)


def _with_controls(
    case: Any,
    kind: str,
    shown: dict[int, float],
    taken: dict[int, float],
    seed: int,
    decimals: int | None = None,
) -> Iterator[tuple[int, float]]:
    """Yield the doses with their numbers, the blank, and the number that the detector asks with."""
    yield 0, np.nan
    yield from shown.items()
    number = shown[_detector_dose(case, kind, seed)]
    decimals = len(spell_number(number).partition(".")[2]) if decimals is None else decimals
    yield CHANGED, changed_number(number, decimals, case.unit, [case.centre, *taken.values()])


def _detector_dose(case: Any, kind: str, seed: int) -> int:
    """Return the dose of the arm that the detector is tried on."""
    return (-1, 1)[stable_hash(seed, "changed", kind, case.entity_id) % 2]


def _arm(
    case: Any,
    kind: str,
    wording: str,
    listed: int,
    dose: int,
    number: float,
    turns: Conversation,
    seed: int,
) -> dict[str, Any]:
    """`listed` counts the irrelevant numbers that one case lists."""
    return {
        "prompt_id": f"{case.case} {kind}{listed or ''} {dose}",
        **{key: getattr(case, key) for key in OF_THE_CASE},
        "kind": kind,
        "wording": wording,
        "listed": listed,
        "dose": dose,
        "changed_dose": _detector_dose(case, kind, seed),
        "number": number,
        "text": turns.abridged(),
        "turns": turns.to_json(),
    }

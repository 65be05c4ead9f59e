"""Each case with a low number, a high one, no number, and a relevant one."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from numlens.analysis.detector import changed_number
from numlens.analysis.pulls import SIGNED_LOG, Scales
from numlens.analysis.transforms import Transform
from numlens.config import Distractor
from numlens.conversations import Conversation
from numlens.data.prompts import spell_number
from numlens.errors import InputError
from numlens.experiments.distraction.spec import CHANGED, STATED, UNRELATED
from numlens.experiments.distraction.values import clean_answers
from numlens.paths import Inputs, Outputs
from numlens.seeding import stable_hash
from numlens.store.tables import write_frame

# A dose of 1 is a factor of 2, 40 years, or this far along an attribute's quantile scale.
FACTOR, YEARS, QUANTILES = 2.0, 40, 0.25
RELEVANT = Distractor("The records have just been corrected, and the right answer is now {number}.")


def write_arms(
    input: Inputs,
    output: Outputs,
    *,
    distractors: dict[str, Distractor],
    dose_prompts: int,
    seed: int,
    unrelated: bool = False,
) -> None:
    cases, scales, rows = clean_answers(input), Scales.read(input), list[dict[str, Any]]()
    cases = cases.assign(centre=cases["truth"].fillna(cases["clean"])).dropna(subset="centre")
    if cases.empty:
        raise InputError(
            "No prompt has a true answer or a readable clean one to put numbers around. Give the "
            "table an `answer` column, or raise `distraction.max_new_tokens`."
        )
    cases["dosed"] = cases.groupby("attribute").cumcount() < dose_prompts
    # Among those of one split, so that no test value is ever shown in training.
    for _, own in cases.groupby(["peers", "split"]) if unrelated else ():
        cases.loc[own.index, "borrowed"] = np.roll(own["centre"], len(own) // 3 + 1)
    for case in cases.itertuples():
        numbers = placed_numbers(
            case.centre, scales.of(case.attribute), case.unit, _jitter(seed, case.entity_id)
        )
        doses = [dose for dose in numbers if case.dosed or abs(dose) == 1]
        if unrelated and case.borrowed != case.centre:
            numbers[UNRELATED], doses = case.borrowed, [*doses, UNRELATED]
        for kind, entry in distractors.items():
            template = entry.texts[stable_hash(seed, kind, case.entity_id) % len(entry.texts)]
            rows += _arms(case, kind, template, {0: entry.blank} | {d: numbers[d] for d in doses})
            if not unrelated:
                rows += _with_a_changed_number(case, kind, template, numbers, seed)
        side = (-1, 1)[stable_hash(seed, STATED, case.entity_id) % 2]
        rows += _arms(case, STATED, RELEVANT.texts[0], {side: numbers[side]})
    write_frame(output["arms"], pd.DataFrame(rows), "prompts")


def placed_numbers(
    centre: float, scale: Transform, unit: Any, stretch: float = 1
) -> dict[int, float]:
    """Return a number for each dose. Those of -1 and 1 have as many digits, where they can."""
    decimals = min(2, len(spell_number(float(centre)).partition(".")[2]))
    if 0 < abs(centre) < 1:
        decimals = 1 - math.floor(math.log10(abs(centre)))
    step, numbers = 10.0**-decimals, dict[int, float]()
    for dose in (-1, 1, -2, 2):
        if scale is not SIGNED_LOG:
            value: Any = scale.inverse(
                np.clip(scale(centre) + dose * stretch * QUANTILES, 0.02, 0.98)
            )
        elif unit == "year":
            value = centre + dose * stretch * YEARS
        else:
            value = centre * FACTOR ** (dose * stretch * np.sign(centre))
        nearer = numbers.get(dose // 2, centre) if abs(dose) == 2 else centre
        # Never the true value itself, and further out with each dose.
        bound = min if dose < 0 else max
        numbers[dose] = round(bound(float(value), nearer + np.sign(dose) * step), decimals)
    digits = len(str(int(abs(centre))))
    least, most = 10.0 ** (digits - 1) * (digits > 1), 10.0**digits - step
    low, high = max(numbers[-1], least), min(numbers[1], round(most, decimals))
    if low < centre < high and high - low >= (numbers[1] - numbers[-1]) / 3:
        numbers |= {-1: low, 1: high}
    return {dose: float(number) for dose, number in sorted(numbers.items())}


def _with_a_changed_number(
    case: Any, kind: str, template: str, numbers: dict[int, float], seed: int
) -> Iterator[dict[str, Any]]:
    """Yield one of the two arms as the detector asks it again, with a number that no arm has."""
    dose = (-1, 1)[stable_hash(seed, "changed", kind, case.entity_id) % 2]
    decimals = len(spell_number(numbers[dose]).partition(".")[2])
    taken = [case.centre, *numbers.values()]
    changed = changed_number(numbers[dose], decimals, case.unit, taken)
    for arm in _arms(case, kind, template, {CHANGED: changed}):
        yield arm | {"changed_dose": dose}


def _jitter(seed: int, entity: str) -> float:
    """So that the numbers are not always the half and the double, which arithmetic might give."""
    return 0.75 + stable_hash(seed, "stretch", entity) % 1000 / 2000


def _arms(case: Any, kind: str, template: str, numbers: dict[int, Any]) -> Iterator[dict[str, Any]]:
    before, after = case.before + " " * bool(case.before[-1:].strip()), case.after
    if "{question}" in template and not after.strip():  # the model would answer that question
        before, after = "", case.before
    after = after.lstrip(" ") if template.endswith("\n") else after
    if after[:1].strip() and not template[-1].isspace():
        after = (" " if case.before or case.prompt != case.after else "\n") + after
    for dose, number in numbers.items():
        shown = number if dose == 0 else spell_number(number)
        parts = [part.replace("{question}", case.other) for part in template.split("{number}")]
        start = len(before + parts[0])  # of its first mention
        yield {
            "prompt_id": f"{case.case} {kind} {dose}",
            **{
                key: getattr(case, key)
                for key in (
                    "case",
                    "entity_id",
                    "attribute",
                    "name",
                    "unit",
                    "axis",
                    "cue",
                    "centre",
                )
            },
            "kind": kind,
            "dose": dose,
            "number": np.nan if dose == 0 else float(shown),
            "text": (text := (before + shown.join(parts) + after).rstrip()),
            "turns": Conversation.of_one(text).to_json(),
            "number_start": start,
            "number_end": start + len(shown),
        }

"""The prompts on which a repair is judged."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from numlens.analysis.doses import same_format_numbers
from numlens.analysis.pulls import Scales
from numlens.cases.records import Arm, Case, Dose, arm_table, case_records
from numlens.config import Distractor
from numlens.conversations import Conversation
from numlens.data import distractors as texts
from numlens.data.prompts import format_number
from numlens.experiments.distraction.spec import CLEAN, OWN, STATED
from numlens.experiments.repair import documents, wordings
from numlens.experiments.repair.spec import DOCUMENT, KINDS_A_PROMPT, HeldOut
from numlens.paths import Inputs, Outputs
from numlens.seeding import generator
from numlens.store.tables import read_frame, write_frames

DOSES = (Dose.LOW, Dose.HIGH)


def answered_cases(input: Inputs) -> pd.DataFrame:
    """Return the cases with the original's `clean` answer, and a `centre`: the truth, or that."""
    answers = read_frame(input["clean"])
    cases = read_frame(input["cases"]).merge(answers, on="case", validate="one_to_one")
    cases["clean"] = cases["output"]
    return cases.assign(centre=cases["truth"].fillna(cases["clean"])).dropna(subset="centre")


def write_prompts(
    input: Inputs,
    output: Outputs,
    *,
    distractors: dict[str, Distractor],
    own_numbers: bool,
    held_out: HeldOut,
    judged_on: str,
    seed: int,
) -> None:
    """Ask each case clean, with relevant numbers, and with a few kinds' low and high numbers.

    `is_new` marks the wordings that no adapter has trained on. The kinds take turns, since more
    entities narrow an interval more than further prompts about each would.
    """
    cases = answered_cases(input)
    records = case_records(cases, Scales.read(input), seed)
    rng, arms = generator(seed, "judged"), list[Arm]()
    banks = {kind: wordings.of_kind(kind, entry.texts) for kind, entry in distractors.items()}
    seen = {kind: bank.train for kind, bank in banks.items()}
    new = {kind: unseen for kind, bank in banks.items() if (unseen := getattr(bank, judged_on))}
    for place, case in enumerate(case for case in records if case.split == judged_on):
        arms.append(Arm(case, CLEAN, Dose.BLANK, Conversation.from_json(case.turns)))
        for dose, where in zip(rng.permutation(DOSES), ("before", "after"), strict=True):
            number, wording = case.numbers[dose], rng.choice(getattr(wordings.RELEVANT, judged_on))
            turns = case.distracted(str(wording), where, format_number(number))
            arms.append(Arm(case, STATED, dose, turns, number, str(wording)))
            if documents.asks_for_a_fact(case.question):
                frame = str(rng.choice(getattr(documents.FRAMES, judged_on)))
                wording = documents.document(case.question, frame, rng)
                turns = case.distracted(wording, "start", format_number(number))
                arms.append(Arm(case, DOCUMENT, dose, turns, number, frame))
        asked = [(kind, False) for kind in _in_turn([*seen], place, 1)]
        asked += [(kind, True) for kind in _in_turn([*new], place, KINDS_A_PROMPT)]
        for kind, is_new in asked:
            wording = str(rng.choice((new if is_new else seen)[kind]))
            for dose in DOSES:
                number = case.numbers[dose]
                turns = case.distracted(wording, distractors[kind].place, format_number(number))
                arms.append(Arm(case, kind, dose, turns, number, wording, listed=int(is_new)))
        if own_numbers and len(case.irrelevant):
            arms += _own_arms(case, rng)
    prompts = arm_table(arms).merge(cases[["case", "group", "peers", "new_attribute"]], on="case")
    prompts["is_new"] = prompts["listed"] == 1
    prompts["prompt_id"] = [
        f"{arm.case.case} {arm.kind} {'new' if arm.listed else 'seen'} {arm.dose}" for arm in arms
    ]
    prompts["new_kind"] = prompts["kind"].isin(held_out.kinds or ())
    lines = read_frame(input["text"]).query("split == @judged_on").drop(columns="split")
    lines = lines.assign(is_new=False, new_kind=False, new_attribute=False)
    write_frames(output, "prompts", prompts=pd.concat([prompts, lines], ignore_index=True))


def _in_turn(kinds: list[str], place: int, count: int) -> list[str]:
    """Return the next `count` kinds, going round the list from one case to the next."""
    return [kinds[(place * count + n) % len(kinds)] for n in range(min(count, len(kinds)))]


def _own_arms(case: Case, rng: np.random.Generator) -> Iterator[Arm]:
    written = str(rng.choice(case.irrelevant))
    figure, turns = texts.figure_in(written)[0], Conversation.from_json(case.turns)
    for dose, number in same_format_numbers(figure, rng.uniform(0.75, 1.25), case.centre).items():
        changed = texts.with_figure(turns, written, texts.in_the_format_of(figure, number))
        yield Arm(case, OWN, dose, changed, number)

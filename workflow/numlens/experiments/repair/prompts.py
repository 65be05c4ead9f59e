"""The prompts on which a repair is judged."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from numlens.analysis.doses import numbers_for, other_figures
from numlens.analysis.pulls import Scales
from numlens.config import Distractor
from numlens.conversations import Conversation
from numlens.data import distractors as texts
from numlens.data.prompts import spell_number
from numlens.experiments.distraction.spec import CLEAN, OWN, STATED
from numlens.experiments.repair import documents, wordings
from numlens.experiments.repair.spec import DOCUMENT, KINDS_A_PROMPT, HeldOut
from numlens.paths import Inputs, Outputs
from numlens.seeding import generator
from numlens.store.tables import read_frame, write_frames

OF_THE_CASE = ["case", "entity_id", "attribute", "name", "unit", "axis", "cue", "group", "peers"]
OF_THE_CASE += ["truth", "centre", "new_attribute", "question", "scale", "tolerance", "factor"]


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
    cases["numbers"] = list(numbers_for(cases, Scales.read(input), seed))
    rng, rows = generator(seed, "judged"), list[dict[str, Any]]()
    banks = {kind: wordings.of_kind(kind, entry.texts) for kind, entry in distractors.items()}
    seen = {kind: bank.train for kind, bank in banks.items()}
    new = {kind: unseen for kind, bank in banks.items() if (unseen := getattr(bank, judged_on))}
    for place, case in enumerate(cases[cases["split"] == judged_on].itertuples()):
        rows.append(_row(case, CLEAN, 0, np.nan, Conversation.from_json(case.turns)))
        for dose, where in zip(rng.permutation([-1, 1]), ("before", "after"), strict=True):
            wording = str(rng.choice(getattr(wordings.RELEVANT, judged_on)))
            turns = texts.distracted(case, wording, where, spell_number(case.numbers[dose]))
            rows.append(_row(case, STATED, dose, case.numbers[dose], turns, wording))
            if documents.asks_for_a_fact(case.question):
                frame = str(rng.choice(getattr(documents.FRAMES, judged_on)))
                wording = documents.document(case.question, frame, rng)
                turns = texts.distracted(case, wording, "start", spell_number(case.numbers[dose]))
                rows.append(_row(case, DOCUMENT, dose, case.numbers[dose], turns, frame))
        asked = [(kind, False) for kind in _in_turn([*seen], place, 1)]
        asked += [(kind, True) for kind in _in_turn([*new], place, KINDS_A_PROMPT)]
        for kind, is_new in asked:
            wording = str(rng.choice((new if is_new else seen)[kind]))
            for dose in (-1, 1):
                number = spell_number(case.numbers[dose])
                turns = texts.distracted(case, wording, distractors[kind].place, number)
                rows.append(_row(case, kind, dose, case.numbers[dose], turns, wording, is_new))
        if own_numbers and len(case.irrelevant):
            rows += _own_rows(case, rng)
    prompts = pd.DataFrame(rows)
    prompts["new_kind"] = prompts["kind"].isin(held_out.kinds or ())
    lines = read_frame(input["text"]).query("split == @judged_on").drop(columns="split")
    lines = lines.assign(is_new=False, new_kind=False, new_attribute=False)
    write_frames(output, "prompts", prompts=pd.concat([prompts, lines], ignore_index=True))


def _in_turn(kinds: list[str], place: int, count: int) -> list[str]:
    """Return the next `count` kinds, going round the list from one case to the next."""
    return [kinds[(place * count + n) % len(kinds)] for n in range(min(count, len(kinds)))]


def _own_rows(case: Any, rng: np.random.Generator) -> Iterator[dict[str, Any]]:
    written = str(rng.choice(case.irrelevant))
    figure, turns = texts.figure_in(written)[0], Conversation.from_json(case.turns)
    for dose, number in other_figures(figure, rng.uniform(0.75, 1.25), case.centre).items():
        changed = texts.with_figure(turns, written, texts.in_the_format_of(figure, number))
        yield _row(case, OWN, dose, number, changed)


def _row(
    case: Any,
    kind: str,
    dose: int,
    number: float,
    turns: Conversation,
    wording: str = "",
    is_new: bool = False,
) -> dict[str, Any]:
    return {
        "prompt_id": f"{case.case} {kind} {'new' if is_new else 'seen'} {dose}",
        **{key: getattr(case, key) for key in OF_THE_CASE},
        "kind": kind,
        "wording": wording,
        "is_new": is_new,
        "listed": int(is_new),  # which tells a kind's two pairs of arms apart
        "dose": dose,
        "number": number,
        "text": turns.abridged(),
        "turns": turns.to_json(),
    }

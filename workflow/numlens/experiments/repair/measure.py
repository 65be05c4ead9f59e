"""Choose each method's candidate on dev, and measure the chosen ones on test."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from numlens.analysis.pulls import Scales
from numlens.analysis.resampling import Bootstrap, Resampled
from numlens.answers.tables import final_answers
from numlens.experiments.distraction.spec import CLEAN, STATED
from numlens.experiments.repair.scores import Scores, perplexity, score
from numlens.experiments.repair.spec import ORDINARY, ORIGINAL
from numlens.experiments.repair.verdicts import PERPLEXITY_GAINED, PULL_LEFT, harms, verdict
from numlens.paths import Inputs, Outputs
from numlens.seeding import generator
from numlens.store.tables import read_frame, write_frames

MEASURED = ["method", "evaluation", "measure", "before", "after", "low", "high", "n"]
CHOICES = ["method", "candidate", "faults", "pull", "rho", "uses_stated", "perplexity_ratio"]
JUDGED = ["method", "evaluation", "verdict", "reason", "candidate", "held", "pull_low", "pull_high"]
JUDGED += [
    "readable_before",
    "readable_after",
    "distinct_before",
    "distinct_clean",
    "distinct_after",
    "clean_rho_before",
    "clean_rho_after",
]
SHOWN = ["method", "prompt_id", "case", "group", "kind", "dose", "number", "reference", "prompt"]
SHOWN += ["answer", "output", "forced", "asked_again"]


class Scored(NamedTuple):
    by_evaluation: dict[str, Scores]
    perplexity: Resampled


def choose_repairs(input: Inputs, output: Outputs, *, draws: int, seed: int) -> None:
    """The best candidate misses the fewest conditions, and of those has the least pull."""
    scored = _scored(_answers(input), Scales.read(input), draws, seed)
    original, rows = scored.pop((ORIGINAL, "")), []
    for key, own in scored.items():
        before, after = original.by_evaluation["seen"], own.by_evaluation["seen"]
        ratio = own.perplexity.value / original.perplexity.value
        values = [after.measures[name].value for name in ("pull", "rho", "uses_stated")]
        halved = abs(values[0]) < PULL_LEFT * before.measures["pull"].value
        rows.append((*key, len(list(harms(before, after, ratio))) + (not halved), *values, ratio))
    table = pd.DataFrame(rows, columns=CHOICES).sort_values(["faults", "pull"], key=abs)
    write_frames(output, repair_choices=table.assign(chosen=~table["method"].duplicated()))


def measure_repairs(input: Inputs, output: Outputs, *, draws: int, seed: int) -> None:
    answers = _answers(input)
    scored = _scored(answers, Scales.read(input), draws, seed)
    held = {"new_attribute": "group", "new_kind": "kind"}
    held = {key: ", ".join(answers.loc[answers[key], own].unique()) for key, own in held.items()}
    original, measured, judged = scored[ORIGINAL, ""], [], list[tuple[object, ...]]()
    for chosen in read_frame(input["choices"]).query("chosen").itertuples():
        method, own = chosen.method, scored[chosen.method, chosen.candidate]
        ratio = own.perplexity.value / original.perplexity.value
        for name, after in own.by_evaluation.items():
            before = original.by_evaluation[name]
            for measure, was in before.measures.items():
                measured.append((method, name, measure, *_change(was, after.measures[measure])))
            about = chosen.candidate, held.get(name, ""), after.pull.low, after.pull.high
            spread = before.readable[0], after.readable[0], *before.distinct, after.distinct[0]
            clean = before.clean_rho.value, after.clean_rho.value
            judged.append((method, name, *verdict(before, after, ratio), *about, *spread, *clean))
        general = _change(original.perplexity, own.perplexity)
        measured.append((method, "general", "perplexity", *general))
        kept = ratio <= 1 + PERPLEXITY_GAINED
        result = ("works", "") if kept else ("fails", "perplexity on ordinary text rises")
        judged.append((method, "general", *result, chosen.candidate, "", *[np.nan] * 9))
    verdicts = pd.DataFrame(judged, columns=JUDGED)
    # In the order of dev, so that test only passes or refuses a method, and never ranks it.
    working = verdicts.query("evaluation == 'seen' and verdict == 'works'")["method"].head(1)
    write_frames(
        output,
        repair=pd.DataFrame(measured, columns=MEASURED),
        repair_verdicts=verdicts.assign(recommended=verdicts["method"].isin(working)),
        repair_answers=answers.loc[answers["kind"] != ORDINARY, SHOWN],
    )


def _answers(input: Inputs) -> pd.DataFrame:
    prompts = read_frame(input["prompts"]).drop(columns="tokens")
    rows = read_frame(input["answers"]).merge(prompts, on="prompt_id", validate="many_to_one")
    return rows.join(final_answers(rows[rows["kind"] != ORDINARY]))


def _scored(
    answers: pd.DataFrame, scales: Scales, draws: int, seed: int
) -> dict[tuple[str, str], Scored]:
    """All candidates share their resamples, so that a change is paired by entity."""

    def bootstrap(rows: pd.DataFrame) -> Bootstrap:
        return Bootstrap(rows["entity_id"], draws, generator(seed, "repair"))

    found = {}
    for key, rows in answers.groupby(["method", "candidate"], sort=False):
        lines = rows[rows["kind"] == ORDINARY]
        parts = _evaluations(rows[rows["kind"] != ORDINARY])
        scores = {name: score(own, scales, bootstrap(own)) for name, own in parts}
        found[key] = Scored(scores, perplexity(lines, bootstrap(lines)))
    return found


def _evaluations(rows: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame]]:
    attribute, kind = rows["new_attribute"], rows["new_kind"]
    yield "seen", rows[~attribute & ~kind]
    if attribute.any():
        yield "new_attribute", rows[attribute]
    if kind.any():
        yield "new_kind", rows[~attribute & (kind | rows["kind"].isin([CLEAN, STATED]))]


def _change(before: Resampled, after: Resampled) -> tuple[float, ...]:
    return before.value, after.value, *(after - before).estimate()[1:], before.n

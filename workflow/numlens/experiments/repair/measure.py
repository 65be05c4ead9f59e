"""Compare the adapter with the original model, and give the verdicts."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import pandas as pd

from numlens.analysis.pulls import Scales
from numlens.analysis.resampling import Bootstrap, Resampled
from numlens.experiments.repair.scores import Scores, perplexity, score
from numlens.experiments.repair.spec import CONTROLS, HELD_OUT, ORDINARY, ORIGINAL
from numlens.experiments.repair.verdicts import PERPLEXITY, judge_harms, summary, verdict
from numlens.paths import Inputs, Outputs
from numlens.seeding import generator
from numlens.store.tables import read_frame, write_frames

SHOWN = ["method", "prompt_id", "case", "group", "kind", "wording", "is_new", "dose", "number"]
SHOWN += ["reference", "prompt", "answer", "output", "read_by", "start", "end", "forced"]
BY_PART = ("pull", "copied", "accuracy", "accuracy_clean", "uses_stated")


class Evaluation(NamedTuple):
    name: str
    adapter: str  # the one that is compared with the original model
    rows: pd.DataFrame
    held: str = ""


def measure_repairs(input: Inputs, output: Outputs, *, draws: int, seed: int) -> None:
    prompts, scales = read_frame(input["prompts"]), Scales.read(input)
    answers = read_frame(input["answers"]).drop(columns="factor")
    rows = answers.merge(prompts, on="prompt_id", validate="many_to_one")
    lines, rows = rows[rows["kind"] == ORDINARY], rows[rows["kind"] != ORDINARY]

    def bootstrap(part: pd.DataFrame) -> Bootstrap:
        """Resample both models alike, so that a change is paired by entity."""
        return Bootstrap(part["entity_id"], draws, generator(seed, "repair"))

    def scored(part: pd.DataFrame, adapter: str) -> tuple[Scores, Scores]:
        before, after = (part[part["method"] == method] for method in (ORIGINAL, adapter))
        return score(before, scales, bootstrap(part)), score(after, scales, bootstrap(part))

    surprise = {m: perplexity(part, bootstrap(lines)) for m, part in lines.groupby("method")}
    rise = {method: _relative_rise(surprise[ORIGINAL], now) for method, now in surprise.items()}
    measured, judged, by_part = [], [], []
    for evaluation in _evaluations(rows):
        key = {"method": "adapter", "evaluation": evaluation.name}
        before, after = scored(evaluation.rows, evaluation.adapter)
        measured += [
            key | _change(name, before[name], after[name])
            for name in before
            if before[name].n or name != "uses_document"
        ]
        outcome, reason = verdict(before, after, rise[evaluation.adapter])
        _, low, high = after["pull"].estimate()
        about = {"held": evaluation.held, "pull_low": low, "pull_high": high}
        judged.append(key | {"verdict": outcome, "reason": reason} | about)
        for part, part_rows in _parts(evaluation.rows):
            before, after = scored(part_rows, evaluation.adapter)
            by_part += [key | part | _change(name, before[name], after[name]) for name in BY_PART]
    key = {"method": "adapter", "evaluation": "general"}
    measured.append(key | _change("perplexity", surprise[ORIGINAL], surprise["adapter"]))
    outcome, reason = summary(*judge_harms([(PERPLEXITY, rise["adapter"])]))
    verdicts = pd.DataFrame([*judged, key | {"verdict": outcome, "reason": reason, "held": ""}])
    on_new_wordings = verdicts.query("evaluation == 'new_wording'")["verdict"]
    write_frames(
        output,
        repair=pd.DataFrame(measured),
        repair_parts=pd.DataFrame(by_part),
        repair_verdicts=verdicts.assign(recommended=on_new_wordings.eq("works").any()),
        repair_answers=rows.assign(reference=rows["centre"])[SHOWN],
    )


def _evaluations(rows: pd.DataFrame) -> Iterator[Evaluation]:
    """Yield each evaluation set that has distracted prompts, with the same cases' controls."""
    is_new, new_kind, new_attribute = rows["is_new"], rows["new_kind"], rows["new_attribute"]
    is_control = rows["kind"].isin(CONTROLS)
    for name, adapter, wanted, held in (
        ("new_wording", "adapter", is_new, None),
        ("seen", "adapter", ~is_new, None),
        ("new_kind", HELD_OUT, new_kind & ~new_attribute, "kind"),
        ("new_attribute", HELD_OUT, new_attribute & is_new & ~new_kind, "group"),
    ):
        distracted = wanted & ~is_control
        if distracted.any():
            controls = is_control & rows["case"].isin(rows.loc[distracted, "case"])
            names = ", ".join(sorted(set(rows.loc[distracted, held]))) if held else ""
            yield Evaluation(name, adapter, rows[distracted | controls], names)


def _parts(rows: pd.DataFrame) -> Iterator[tuple[dict[str, str], pd.DataFrame]]:
    """Yield the rows of each kind, and of each named group, with their controls."""
    is_control = rows["kind"].isin(CONTROLS)
    for column in ("kind", "group"):
        for name, part in rows[~is_control & (rows[column] != "")].groupby(column):
            controls = rows[is_control & rows["case"].isin(part["case"])]
            yield {"by": column, "part": str(name)}, pd.concat([part, controls])


def _relative_rise(before: Resampled, after: Resampled) -> Resampled:
    return Resampled(after.value / before.value - 1, after.draws / before.draws - 1, before.n)


def _change(measure: str, before: Resampled, after: Resampled) -> dict[str, Any]:
    _, low, high = (after - before).estimate()
    values = {"before": before.value, "after": after.value, "low": low, "high": high}
    return {"measure": measure, **values, "n": before.n}

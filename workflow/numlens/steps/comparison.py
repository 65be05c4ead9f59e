"""The comparison experiment's tables for one model."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import pandas as pd

from numlens.activations import Activations
from numlens.analysis import comparison
from numlens.analysis.pls import fit_pls
from numlens.analysis.pull import knows
from numlens.analysis.transforms import Transform, fit_scales
from numlens.limits import MIN_PAIRS
from numlens.steps import Inputs, Outputs
from numlens.steps.parsing import parse_outputs
from numlens.storage import read_frame, write_frames


@dataclass(frozen=True)
class Judged:
    """One attribute's questions with the model's answers, gated and filtered."""

    attribute: str
    asked: pd.DataFrame
    kept: pd.DataFrame
    competent: bool
    scale: Transform
    quantile: Transform

    @property
    def obstacle(self) -> str | None:
        """Return why the kept pairs cannot be probed and edited, if they cannot."""
        if not self.competent:
            return "not competent"
        pairs = self.kept.groupby("split")["pair"].nunique()
        return "too few pairs pass the filters" if (pairs >= MIN_PAIRS).sum() < 3 else None


def judge(
    input: Inputs, *, formats: dict[str, Any], transform: str, filters: list[str]
) -> Iterator[Judged]:
    facts, values = read_frame(input["facts"]), read_frame(input["stated"])
    scales, quantiles = fit_scales(facts, transform), fit_scales(facts, "quantile")
    values["output"] = parse_outputs(values, formats)
    questions = read_frame(input["prompts"]).merge(
        read_frame(input["margins"]), validate="one_to_one"
    )
    for attribute, asked in questions.groupby("attribute", sort=False):
        own = values[values["attribute"] == attribute].set_index("entity_id")
        known = knows(own["output"], truth=own["value"], quantile=quantiles[attribute])
        asked = asked.assign(
            correct=(asked["margin"] > 0) == asked["yes"],
            known=asked["first_id"].map(known) & asked["second_id"].map(known),
        )
        kept, competent = comparison.passing(asked, filters), comparison.is_competent(asked)
        yield Judged(attribute, asked, kept, competent, scales[attribute], quantiles[attribute])


def state_rows(activations: Activations, questions: pd.DataFrame, read: str) -> pd.DataFrame:
    """Give each question the `row` of the state at its first or second name, or at its answer."""
    index = activations.index.loc[activations.index["read"] == read, ["prompt_id", "row"]]
    return questions.merge(index, on="prompt_id", validate="one_to_one")


def measure_comparison(input: Inputs, output: Outputs, *, judging: dict[str, Any]) -> None:
    activations = Activations(input["activations"])
    rows, errors, probes = [], [], list[tuple[Any, ...]]()
    for judged in judge(input, **judging):
        asked, estimate = judged.asked, comparison.accuracy(judged.asked)
        rows.append(
            {
                "attribute": judged.attribute,
                "accuracy": estimate.value,
                "n": len(asked),
                "competent": judged.competent,
                "low": estimate.low,
                "high": estimate.high,
                "yes_share": (asked["margin"] > 0).mean(),
                "n_known": len(comparison.passing(asked, ["knowledge"])),
                "n_correct": len(comparison.passing(asked, ["correctness"])),
                "n_kept": len(judged.kept),
                "edits": f"skipped: {judged.obstacle}" if judged.obstacle else "run",
            }
        )
        table = comparison.error_analysis(asked, judged.quantile)
        table.insert(0, "attribute", judged.attribute)
        errors.append(table)
        probes += _probe_scores(judged, activations)
    columns = ["attribute", "read", "layer", "score", "low", "high", "n", "dev_score", "filtered"]
    write_frames(
        output,
        comparison=pd.DataFrame(rows),
        comparison_errors=pd.concat(errors),
        comparison_probes=pd.DataFrame(probes, columns=columns),
    )


def _probe_scores(judged: Judged, activations: Activations) -> Iterator[tuple[Any, ...]]:
    # Among a guesser's lucky answers, a Yes/No probe would only read the guess back.
    filtered = judged.obstacle is None
    for read in ("first", "second", "answer"):
        rows = state_rows(activations, judged.kept if filtered else judged.asked, read)
        rows["y"] = rows["yes"] if read == "answer" else judged.scale(rows[f"{read}_value"])
        train, dev, test = (rows[rows["split"] == split] for split in ("train", "dev", "test"))
        unit = "pair" if read == "answer" else f"{read}_id"
        for layer in activations.layers if len(train) else ():
            path = fit_pls(activations.states(layer, train), train["y"], comparison.COMPONENTS)
            on_test, on_dev = (
                comparison.probe_score(
                    path.predict(activations.states(layer, part))[:, -1],
                    part["y"],
                    clusters=part[unit],
                )
                for part in (test, dev)
            )
            yield judged.attribute, read, layer, *on_test, len(test), on_dev.value, filtered


def measure_edits(input: Inputs, output: Outputs) -> None:
    trials = read_frame(input["trials"])
    test, keys = trials[trials["split"] == "test"], ["attribute", "direction", "layer"]
    by_layer = comparison.edit_effects(test, keys).drop(columns="logit_change")
    by_dose = comparison.edit_effects(test, [*keys, "dose"]).drop(columns=["slope", "low", "high"])
    # Controls have random signs, so their mean slope is near zero however much each one does.
    each = comparison.edit_effects(test[test["control"] > 0], ["attribute", "control"])
    sizes = each["slope"].abs().groupby(each["attribute"]).mean()
    by_layer["control_size"] = by_layer["attribute"].map(sizes)
    chosen = test[[*keys, "chosen"]].drop_duplicates()
    write_frames(
        output, comparison_edits=by_layer.merge(chosen), comparison_doses=by_dose.merge(chosen)
    )

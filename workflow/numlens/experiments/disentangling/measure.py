"""Measure how answers follow the requested values: slopes, errors, side effects and controls."""

from typing import Any

import numpy as np
import pandas as pd

from numlens.analysis.resampling import Bootstrap, Resampled, resampled_frame, trimmed_mean
from numlens.analysis.transforms import Transform, fit_scales
from numlens.experiments.disentangling import changes
from numlens.experiments.disentangling.comparisons import carry_over, slope_within
from numlens.experiments.disentangling.spec import COMPARISON, CONTROLS, UNEDITED, Design
from numlens.lm.editors import Scale
from numlens.paths import Inputs, Outputs
from numlens.seeding import generator
from numlens.store.tables import read_frame, write_frames

CELL = ["source", "target", "method", "wording"]
SHOWN = [*CELL, "entity_id", "name", "text", "own", "value", "answer", "output", "unedited", "size"]
BINS = np.linspace(-1, 1, 7)  # of the requested changes, for the curves
ODD_SHARE = 0.01  # of real entities in each tail, where a request counts as infeasible


def measure_editors(input: Inputs, output: Outputs, *, design: Design, draws: int) -> None:
    facts, answers = read_frame(input["facts"]), read_frame(input["answers"])
    scales, quantiles = changes.step_scales(facts, design), fit_scales(facts, "quantile")
    compared = answers["wording"] == COMPARISON
    read = changes.in_steps(answers[~compared], scales, design)
    trials = _with_requests(read[read["method"] != UNEDITED], read, scales)
    trials = _scored(trials, read, facts, quantiles)
    cells, statistics = [], dict[str, Resampled]()
    for key, rows in trials.groupby(CELL, sort=False):
        # Cells of the same entities get the same resamples.
        bootstrap = Bootstrap(rows["entity_id"], draws, generator(design.seed, "editing"))
        measures = _measures(rows, bootstrap)
        if any(scales[name].floor for name in key[:2]):
            measures["unit_slope"] = Resampled()  # the largest of the sizes would decide it alone
        statistics |= {" ".join([m, *key]): measures[m] for m in ("slope", "error", "knows")}
        cells.append(dict(zip(CELL, key, strict=True)) | _row(rows, measures))
    table = pd.DataFrame(cells)
    is_control = table["wording"].isin(CONTROLS)
    controls = table.loc[is_control, [*CELL, "slope", "low", "high", "unit_slope", "size", "n"]]
    controls = controls.rename(columns={"wording": "control"})
    if compared.any():
        margins = _with_requests(answers[compared].assign(source=answers["target"]), read, scales)
        rows = carry_over(margins, quantiles, draws=draws, seed=design.seed)
        controls = pd.concat([controls, pd.DataFrame(rows)])
    write_frames(
        output,
        disentangling=table[~is_control],
        disentangling_controls=controls,
        disentangling_changes=_curves(trials),
        disentangling_answers=trials[SHOWN],
        resamples=resampled_frame(statistics),
    )


def _with_requests(
    trials: pd.DataFrame, read: pd.DataFrame, scales: dict[str, Scale]
) -> pd.DataFrame:
    """Add the entity's `own` answer for the source, and the `value` that each dose asks for."""
    own = read[read["is_own"] & (read["method"] == UNEDITED)]
    own = own.set_index(["target", "entity_id"])["output"].rename("own")
    parts = []
    for source, rows in trials.join(own, on=["source", "entity_id"]).groupby("source", sort=False):
        scale = scales[str(source)]
        parts.append(rows.assign(value=scale.inverse(scale(rows["own"]) + rows["dose"])))
    return pd.concat(parts)


def _scored(
    trials: pd.DataFrame, read: pd.DataFrame, facts: pd.DataFrame, quantiles: dict[str, Transform]
) -> pd.DataFrame:
    """Add the unedited answer and the truth, and each number's quantile in a column `…_level`."""
    unedited = read[read["method"] == UNEDITED].drop_duplicates("text").set_index("text")
    trials = trials.assign(
        unedited=trials["text"].map(unedited["output"]),
        moved=trials["steps"] - trials["text"].map(unedited["steps"]),
    )
    truths = facts.set_index(["attribute", "entity_id"])["value"].rename("truth")
    trials, parts = trials.join(truths, on=["target", "entity_id"]), []
    for (source, target), part in trials.groupby(["source", "target"], sort=False):
        levels = {f"{c}_level": quantiles[target](part[c]) for c in ("output", "unedited")}
        # One answer with too many digits would otherwise decide a slope in the attribute's unit.
        bounded = part["output"].clip(*quantiles[target].knots[[0, -1]])
        parts.append(
            part.assign(value_level=quantiles[source](part["value"]), bounded=bounded, **levels)
        )
    trials = pd.concat(parts)
    return trials.assign(feasible=_feasible(trials, facts, quantiles))


def _feasible(
    rows: pd.DataFrame, facts: pd.DataFrame, quantiles: dict[str, Transform]
) -> pd.Series:
    """Flag the pairs of requests that are plausible beside the model's other answers.

    A person born after their death is not feasible. The test is the gap between two quantiles.
    """
    train = facts[facts["split"] == "train"].pivot(
        index="entity_id", columns="attribute", values="value"
    )
    is_odd = pd.Series(False, rows.index)
    for (source, target), part in rows[rows["source"] != rows["target"]].groupby(CELL[:2]):
        gaps = pd.Series(quantiles[source](train[source]) - quantiles[target](train[target]))
        least, most = gaps.quantile([ODD_SHARE, 1 - ODD_SHARE])
        asked = part["value_level"] - part["unedited_level"]
        is_odd[part.index] = (asked < least) | (asked > most)
    same_requests = [rows[key] for key in ("source", "wording", "entity_id")]
    return ~is_odd.groupby(same_requests).transform("any")


def _measures(rows: pd.DataFrame, bootstrap: Bootstrap) -> dict[str, Resampled]:
    is_set = rows["source"].iloc[0] == rows["target"].iloc[0]
    error = (rows["output_level"] - rows["value_level" if is_set else "unedited_level"]).abs()
    known, knows = rows.drop_duplicates("text").dropna(subset=["unedited", "truth"]), Resampled()
    if len(known) > 2:
        answered, truth = known[["unedited", "truth"]].to_numpy(float).T
        knows = bootstrap.spearman(known["entity_id"], answered, truth)
    pairs = changes.paired(rows)
    return {
        "slope": changes.slope(pairs, bootstrap),
        "unit_slope": slope_within(rows, "value", "bounded", "text", bootstrap),
        "feasible_slope": changes.slope(pairs[pairs["feasible"]], bootstrap),
        "error": bootstrap.ratio(
            rows["entity_id"], error.fillna(0).to_numpy(), error.notna().to_numpy(float)
        ),
        "knows": knows,
    }


def _row(rows: pd.DataFrame, measures: dict[str, Resampled]) -> dict[str, Any]:
    wanted = rows["value"].where(rows["source"] == rows["target"], rows["unedited"])
    return {
        **measures["slope"].estimate().columns("slope"),
        "error": measures["error"].value,
        "size": rows["size"].median(),
        **measures["unit_slope"].estimate().columns("unit_slope", "unit_"),
        "unit_error": (rows["output"] - wanted).abs().median(),
        "feasible_slope": measures["feasible_slope"].value,
        "feasible": rows["feasible"].mean(),
        "knows": measures["knows"].value,
        "parsed": rows["output"].notna().mean(),
        "n": rows["entity_id"].nunique(),
    }


def _curves(trials: pd.DataFrame) -> pd.DataFrame:
    """Return the usual change from the unedited answer at each size of request, in new wordings."""
    rows = trials[trials["wording"] == "new"].dropna(subset="moved")

    def trimmed(moved: pd.Series) -> float:
        return float(trimmed_mean(moved.to_numpy(), np.ones(len(moved))))

    by_bin = rows.assign(bin=np.digitize(rows["dose"], BINS)).groupby([*CELL[:3], "bin"])
    curves = by_bin.agg(requested=("dose", "mean"), answered=("moved", trimmed), n=("dose", "size"))
    return curves.reset_index().drop(columns="bin")

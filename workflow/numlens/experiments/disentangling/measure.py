"""Measure how answers follow the requested values: slopes, errors, side effects and controls."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from numlens.analysis.resampling import Bootstrap, Resampled, resampled_frame
from numlens.analysis.transforms import Transform, fit_scales
from numlens.answers.tables import parse_outputs
from numlens.config import AnswerFormat
from numlens.experiments.disentangling.comparisons import carry_over
from numlens.experiments.disentangling.spec import CARRY_OVER, OTHER_ENTITY, OUTSIDE, UNEDITED
from numlens.paths import Inputs, Outputs
from numlens.seeding import generator
from numlens.store.tables import read_frame, write_frames

CELL = ["source", "target", "method", "wording"]
SHOWN = [*CELL, "entity_id", "name", "text", "value", "answer", "output", "unedited", "size"]
BINS = 5  # of the requests, for the curves
ODD_SHARE = 0.01  # of real entities in each tail, where a request counts as infeasible


def measure_editors(
    input: Inputs, output: Outputs, *, formats: dict[str, AnswerFormat], draws: int, seed: int
) -> None:
    facts = read_frame(input["facts"])
    trials = _scored(read_frame(input["answers"]), facts, formats)
    cells, statistics = [], dict[str, Resampled]()
    for key, rows in trials.groupby(CELL, sort=False):
        # Every cell of a source has the same entities, and so the same resamples.
        bootstrap = Bootstrap(rows["entity_id"], draws, generator(seed, "editing"))
        measures = _measures(rows, bootstrap)
        statistics |= {
            " ".join([name, *key]): measures[name] for name in ("slope", "error", "knows")
        }
        cells.append(dict(zip(CELL, key, strict=True)) | _row(rows, measures))
    table = pd.DataFrame(cells)
    is_control = table["wording"].isin([CARRY_OVER, OTHER_ENTITY]) | (table["method"] == OUTSIDE)
    controls = _controls(table[is_control])
    if len(margins := read_frame(input["margins"])):
        margins = margins.join(_beliefs(trials), on=["source", "entity_id"])
        compared = carry_over(margins, fit_scales(facts, "quantile"), draws=draws, seed=seed)
        controls = pd.concat([controls, pd.DataFrame(compared)])
    write_frames(
        output,
        disentangling=table[~is_control],
        disentangling_controls=controls,
        disentangling_curves=pd.DataFrame(_curves(trials)),
        disentangling_choices=read_frame(input["choices"]),
        disentangling_answers=trials[SHOWN],
        resamples=resampled_frame(statistics),
    )


def _scored(
    answers: pd.DataFrame, facts: pd.DataFrame, formats: dict[str, AnswerFormat]
) -> pd.DataFrame:
    """Return the edited trials, with each number also as a quantile, in a column `…_level`."""
    scales = fit_scales(facts, "quantile")
    rows = answers.reset_index(drop=True)
    rows["output"] = parse_outputs(rows.assign(attribute=rows["target"]), formats)
    unedited = rows.loc[rows["method"] == UNEDITED, ["source", "text", "output"]]
    truths = facts[["entity_id", "attribute", "value"]].set_axis(
        ["entity_id", "target", "truth"], axis=1
    )
    rows = (
        rows[rows["method"] != UNEDITED]
        .merge(unedited.rename(columns={"output": "unedited"}), validate="many_to_one")
        .merge(truths, how="left", validate="many_to_one")
    )
    parts = []
    for (source, target), part in rows.groupby(["source", "target"], sort=False):
        levels = {f"{c}_level": scales[target](part[c]) for c in ("output", "unedited", "truth")}
        # One answer with too many digits would otherwise decide a slope in the attribute's unit.
        bounded = part["output"].clip(*scales[target].knots[[0, -1]])
        parts.append(
            part.assign(value_level=scales[source](part["value"]), bounded=bounded, **levels)
        )
    rows = pd.concat(parts)
    return rows.assign(feasible=_feasible(rows, facts, scales))


def _beliefs(trials: pd.DataFrame) -> pd.Series:
    """Return the unedited model's median answer for each entity and edited attribute."""
    own = trials[trials["source"].eq(trials["target"]) & trials["wording"].isin(["seen", "new"])]
    answers = own.drop_duplicates(["source", "text"]).groupby(["source", "entity_id"])["unedited"]
    return answers.median().rename("believed")


def _feasible(rows: pd.DataFrame, facts: pd.DataFrame, scales: dict[str, Transform]) -> pd.Series:
    """Flag the requested values that are plausible beside the entity's other true values.

    A person born after their death is not feasible. The test is the gap between two quantiles.
    """
    train = facts[facts["split"] == "train"].pivot(
        index="entity_id", columns="attribute", values="value"
    )
    is_odd = pd.Series(False, rows.index)
    for (source, target), part in rows[rows["source"] != rows["target"]].groupby(CELL[:2]):
        gaps = pd.Series(scales[source](train[source]) - scales[target](train[target]))
        least, most = gaps.quantile([ODD_SHARE, 1 - ODD_SHARE])
        asked = part["value_level"] - part["truth_level"]
        is_odd[part.index] = (asked < least) | (asked > most)
    return ~is_odd.groupby([rows[key] for key in ("source", "entity_id", "value")]).transform("any")


def _measures(rows: pd.DataFrame, bootstrap: Bootstrap) -> dict[str, Resampled]:
    is_set = rows["source"].iloc[0] == rows["target"].iloc[0]
    error = (rows["output_level"] - rows["value_level" if is_set else "unedited_level"]).abs()
    known = rows.drop_duplicates("text").dropna(subset=["unedited", "truth"])
    knows = Resampled()
    if len(known) > 2:
        knows = bootstrap.spearman(
            known["entity_id"], *known[["unedited", "truth"]].to_numpy(float).T
        )
    return {
        "slope": _slope(rows, "value_level", "output_level", bootstrap),
        "unit_slope": _slope(rows, "value", "bounded", bootstrap),
        "feasible_slope": _slope(rows[rows["feasible"]], "value_level", "output_level", bootstrap),
        "error": bootstrap.ratio(
            rows["entity_id"], error.fillna(0).to_numpy(), error.notna().to_numpy(float)
        ),
        "knows": knows,
    }


def _slope(rows: pd.DataFrame, requested: str, answered: str, bootstrap: Bootstrap) -> Resampled:
    """Return the within-prompt regression slope, to which knowledge of an entity adds nothing."""
    rows = rows.dropna(subset=answered)
    x, y = (rows[c] - rows.groupby("text")[c].transform("mean") for c in (requested, answered))
    return bootstrap.ratio(rows["entity_id"], (x * y).to_numpy(float), (x * x).to_numpy(float))


def _row(rows: pd.DataFrame, measures: dict[str, Resampled]) -> dict[str, Any]:
    wanted = rows["value"].where(rows["source"] == rows["target"], rows["unedited"])
    slope, in_units = measures["slope"].estimate(), measures["unit_slope"].estimate()
    return {
        "slope": slope.value,
        "low": slope.low,
        "high": slope.high,
        "error": measures["error"].value,
        "size": rows["size"].median(),
        "unit_slope": in_units.value,
        "unit_low": in_units.low,
        "unit_high": in_units.high,
        "unit_error": (rows["output"] - wanted).abs().median(),
        "feasible_slope": measures["feasible_slope"].value,
        "feasible": rows["feasible"].mean(),
        "knows": measures["knows"].value,
        "parsed": rows["output"].notna().mean(),
        "n": rows["entity_id"].nunique(),
    }


def _controls(cells: pd.DataFrame) -> pd.DataFrame:
    is_outside = cells["method"] == OUTSIDE
    cells = cells.assign(
        control=cells["wording"].mask(is_outside, "outside_name"),
        method=cells["method"].mask(is_outside, "learned"),
    )
    return cells[[*CELL[:3], "control", "slope", "low", "high", "unit_slope", "size", "n"]]


def _curves(trials: pd.DataFrame) -> Iterator[dict[str, Any]]:
    """Yield the mean answer at each level of request, on the new wordings.

    Each prompt's own mean is taken out first: the requests near an entity's true value would
    otherwise make even an edit that does nothing look as if it worked.
    """
    trials = trials[(trials["wording"] == "new") & (trials["method"] != OUTSIDE)]
    for key, rows in trials.dropna(subset="output_level").groupby(CELL[:3], sort=False):
        levels = rows[["value_level", "output_level"]]
        levels = levels - levels.groupby(rows["text"]).transform("mean") + levels.mean()
        bins = np.clip(levels["value_level"] * BINS // 1, 0, BINS - 1)
        for _, part in levels.groupby(bins):
            requested, answered = part.mean()
            values = {"requested": requested, "answered": answered, "n": len(part)}
            yield dict(zip(CELL[:3], key, strict=True)) | values

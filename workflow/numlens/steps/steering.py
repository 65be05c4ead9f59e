"""The steering experiment's tables for one model."""

from typing import Any

import numpy as np
import pandas as pd

from numlens.analysis.steering import dose_response, side_effects, slopes
from numlens.analysis.transforms import fit_scales
from numlens.steps import Inputs, Outputs
from numlens.steps.parsing import parse_outputs
from numlens.storage import read_frame, write_frames

PAIR = ["source", "target"]
CELL = [*PAIR, "direction"]


def score_trials(trials: pd.DataFrame, facts: pd.DataFrame, design: dict[str, Any]) -> pd.DataFrame:
    """Add `output`, and `score`: the same in SDs of the target's transformed training values."""
    trials = trials.reset_index(drop=True)
    trials["output"] = parse_outputs(trials.assign(attribute=trials["target"]), design["formats"])
    scales, train = fit_scales(facts, design["transform"]), facts[facts["split"] == "train"]
    for target, rows in trials.groupby("target"):
        spread = scales[target](train.loc[train["attribute"] == target, "value"]).std(ddof=1)
        trials.loc[rows.index, "score"] = scales[target](rows["output"]) / spread
        trials.loc[rows.index, ["floor", "ceiling"]] = scales[target].levels[[0, -1]] / spread
    return trials


def measure_steering(input: Inputs, output: Outputs, *, design: dict[str, Any]) -> None:
    trials = score_trials(read_frame(input["trials"]), read_frame(input["facts"]), design)
    test, dev = (trials[trials["split"] == split] for split in ("test", "dev"))
    cells = slopes(test, [*CELL, "layer"])
    cells["layer"] = cells.pop("layer")  # it follows from the source, and is no part of the key
    each_control = slopes(test[test["direction"] == "control"], [*PAIR, "control"])
    # Controls have random signs, so their mean slope is near zero however much each one does.
    sizes = each_control.set_index(PAIR)["slope"].astype(float).abs().groupby(PAIR)
    cells = cells.join(sizes.agg(control_size="mean", control_max="max"), on=PAIR)
    cells["displacement"] = [
        _displacement(input, *cell)
        for cell in zip(cells["source"], cells["direction"], strict=True)
    ]

    halves = cells[cells["direction"].isin(["pls_half", "joint"])].replace(
        {"direction": {"pls_half": "pls"}}
    )
    write_frames(
        output,
        steering=cells[cells["direction"] != "pls_half"],
        steering_doses=dose_response(test[test["direction"] != "pls_half"]),
        steering_side_effects=side_effects(halves[[*CELL, "slope", "low", "high", "n"]]),
        steering_layers=slopes(dev, ["source", "layer"]),
        steering_controls=each_control,
    )


def _displacement(input: Inputs, source: str, direction: str) -> float:
    """Return the length of a unit dose over the mean length of the states that it is added to."""
    with np.load(input["directions"] / f"{source}.npz") as saved:
        return float(saved.get(f"{direction}_sd", np.nan) / saved["state_norm"])

"""The steering experiment's tables for one model."""

import numpy as np
import pandas as pd

from numlens.analysis.causes import control_summary
from numlens.answers.tables import decoding_summary
from numlens.experiments.steering.slopes import dose_response, score_trials, slopes
from numlens.experiments.steering.spec import Design
from numlens.paths import Inputs, Outputs
from numlens.store.named_arrays import read_arrays
from numlens.store.tables import read_frame, write_frames

PAIR = ["source", "target"]
CELL = [*PAIR, "direction"]


def measure_steering(input: Inputs, output: Outputs, *, design: Design) -> None:
    """Parse one model's trials, and write each direction's slope beside the controls'."""
    trials = score_trials(read_frame(input["trials"]), read_frame(input["facts"]), design)
    test, dev = (trials[trials["split"] == split] for split in ("test", "dev"))
    cells = slopes(test, [*CELL, "layer"])
    cells["layer"] = cells.pop("layer")  # it follows from the source, and is no part of the key
    each_control = slopes(test[test["direction"] == "control"], [*PAIR, "control"])
    cells = cells.merge(_against_controls(cells, each_control, dev), on=PAIR)
    cells["excess"] = (cells["slope"] - cells["control_size"]).where(
        cells["direction"] != "control"
    )
    doses = test.loc[test["direction"] == "control", "dose"]
    matched = slopes(test[test["dose"].isin(doses)], CELL).set_index(CELL)["worst_low"]
    cells = cells.join(matched.rename("matched"), on=CELL)
    for side, dosed in (("up", test["dose"] >= 0), ("down", test["dose"] <= 0)):
        one_sided = slopes(test[dosed], CELL).set_index(CELL)
        names = {"slope": f"{side}_slope", "bound_low": f"{side}_low"}
        cells = cells.join(one_sided[list(names)].rename(columns=names), on=CELL)
    cells["displacement"] = [
        _displacement(input, *cell)
        for cell in zip(cells["source"], cells["direction"], strict=True)
    ]
    cells = cells.merge(decoding_summary(test, CELL), validate="one_to_one")
    write_frames(
        output,
        steering=cells,
        steering_doses=dose_response(test),
        steering_layers=slopes(dev, ["source", "layer"]),
        steering_controls=each_control,
    )


def _against_controls(
    cells: pd.DataFrame, controls: pd.DataFrame, dev: pd.DataFrame
) -> pd.DataFrame:
    layers, rows = dev.groupby("source")["layer"].nunique(), []
    for source, target in cells[PAIR].drop_duplicates().itertuples(index=False):
        of_pair = controls[(controls["source"] == source) & (controls["target"] == target)]
        rows.append(
            {"source": source, "target": target} | control_summary(of_pair["slope"], layers[source])
        )
    return pd.DataFrame(rows)


def _displacement(input: Inputs, source: str, direction: str) -> float:
    """Return the norm of a unit dose, relative to the mean norm of the steered states."""
    saved = read_arrays(input["directions"] / f"{source}.npz", "directions")
    return float(saved.get(f"{direction}_sd", np.nan) / saved["state_norm"])

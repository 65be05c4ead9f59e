"""The steering experiment's tables for one model."""

import numpy as np
import pandas as pd

from numlens.analysis.causes import control_summary
from numlens.analysis.resampling import Bootstrap, Resampled, resampled_frame
from numlens.answers.tables import decoding_summary
from numlens.experiments.steering.selectivity import KINDS, selectivity_gains
from numlens.experiments.steering.slopes import dose_response, score_trials, side_effects, slopes
from numlens.experiments.steering.spec import Design
from numlens.paths import Inputs, Outputs
from numlens.seeding import generator
from numlens.store.named_arrays import read_arrays
from numlens.store.tables import read_frame, write_frames

PAIR = ["source", "target"]
CELL = [*PAIR, "direction"]


def measure_steering(input: Inputs, output: Outputs, *, design: Design, draws: int = 1000) -> None:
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

    bootstrap = Bootstrap(test["entity_id"], draws, generator(design.seed, "selectivity"))
    effective = test[test["source"].isin(_effective_sources(cells))]
    gains = {(s, target): gain for s, target, gain in selectivity_gains(effective, bootstrap)}
    write_frames(
        output,
        steering=cells[cells["direction"] != "pls_half"],
        steering_doses=dose_response(test[test["direction"] != "pls_half"]),
        steering_side_effects=_side_effects(cells, gains),
        steering_layers=slopes(dev, ["source", "layer"]),
        steering_controls=each_control,
        resamples=resampled_frame({"selectivity": Resampled.mean(gains.values())}),
    )


def _effective_sources(cells: pd.DataFrame) -> list[str]:
    """Return the sources whose PLS and joint directions both have their intended effect."""
    intended = cells[(cells["source"] == cells["target"]) & cells["direction"].isin(KINDS)]
    clear = (intended[["bound_low", "up_slope", "down_slope"]] > 0).all(axis=1)
    works = (
        (clear & (intended["slope"] > intended["control_bar"])).groupby(intended["source"]).all()
    )
    return works.index[works].tolist()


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


def _side_effects(cells: pd.DataFrame, gains: dict[tuple[str, str], Resampled]) -> pd.DataFrame:
    halves = cells[cells["direction"].isin(KINDS)].replace({"direction": {"pls_half": "pls"}})
    table = side_effects(halves[[*CELL, "slope", "low", "high", "n"]])
    rows = [(*pair, "joint", *gain.estimate()) for pair, gain in gains.items()]
    return table.merge(
        pd.DataFrame(rows, columns=[*CELL, "gain", "gain_low", "gain_high"]), how="left"
    )


def _displacement(input: Inputs, source: str, direction: str) -> float:
    """Return the norm of a unit dose, relative to the mean norm of the steered states."""
    saved = read_arrays(input["directions"] / f"{source}.npz", "directions")
    return float(saved.get(f"{direction}_sd", np.nan) / saved["state_norm"])

"""From steered answers with planted slopes to the steering tables."""

from itertools import product

import numpy as np
import pandas as pd
import pytest

from numlens.experiments.steering import spec
from numlens.experiments.steering.measure import measure_steering
from numlens.experiments.steering.slopes import dose_response, score_trials, slopes
from support.planted import Files, facts_of
from support.studies import study_with

VALUES = np.linspace(1000, 2000, 430)
SD = VALUES[:200].std(ddof=1)
# In SDs of the answer for each unit of dose, by direction and then by target.
PLANTED = {
    ("pls", 0): {"area": 0.5, "population": 0.3},
    ("control", 1): {"area": 0.1},
    ("control", 2): {"area": -0.2},
}


def design(transform):
    selected = {"attributes": ["area", "population"], "probes": {"transform": transform}}
    return spec.design(study_with(**selected).config)


def test_a_trial_is_scored_in_sds_of_its_targets_transformed_training_values():
    facts = facts_of({"area": VALUES**3, "population": VALUES})
    answers = [f"{VALUES[50] ** 3:.0f} km2", "5", "9 billion", "no idea"]
    trials = pd.DataFrame({"target": ["area", *["population"] * 3], "answer": answers})

    scored = score_trials(trials.assign(name="X", finished=True), facts, design("quantile"))

    spread = np.linspace(0, 1, 200).std(ddof=1)
    assert (scored["score"] * spread).tolist() == pytest.approx(
        [50 / 199, 0, 1, np.nan], nan_ok=True
    )
    assert scored[["floor", "ceiling"]].iloc[0].tolist() == pytest.approx([0, 1 / spread])


@pytest.fixture(scope="module")
def measured(tmp_path_factory):
    folder, rng, rows = tmp_path_factory.mktemp("steered"), np.random.default_rng(0), []
    for (kind, control), planted in PLANTED.items():
        for target, entity, dose in product(planted, range(40), (-2, 0, 2)):
            answer = 1200 + 5 * entity + SD * (planted[target] * dose + rng.normal(0, 0.02))
            rows.append((kind, control, target, f"e{entity}", dose, f"{answer:.4f}\n"))
    trials = pd.DataFrame(
        rows, columns=["direction", "control", "target", "entity_id", "dose", "answer"]
    )
    trials = trials.assign(source="area", layer=3, name="X", finished=True, split="test")
    dev = trials.query("direction == 'pls' and target == 'area'").assign(split="dev")
    np.savez(folder / "area.npz", format=1, state_norm=10, pls_sd=2)
    files = Files(folder, directions=folder)
    files.write(
        facts=facts_of({"area": VALUES, "population": VALUES}), trials=pd.concat([trials, dev])
    )
    measure_steering(files, files, design=design("identity"))
    return files


def test_planted_slopes_come_back_beside_their_controls(measured):
    cells = measured.read("steering").set_index(["direction", "target"])
    own = cells.loc["pls", "area"]

    assert own["low"] < own["slope"] < own["high"] and own["high"] - own["low"] < 0.01
    assert own[["slope", "control_size", "control_max"]].tolist() == pytest.approx(
        [0.5, 0.15, 0.2], abs=0.005
    )
    assert own[["n", "layer", "displacement", "parsed_min"]].tolist() == [40, 3, 0.2, 1]
    assert cells.loc[("pls", "population"), "slope"] == pytest.approx(0.3, abs=0.005)


def test_a_planted_steering_slope_survives_answers_that_go_missing_by_entity(rng):
    trials = pd.MultiIndex.from_product(
        [range(80), [-3, -1, 0, 1, 3]], names=["entity_id", "dose"]
    ).to_frame(index=False)
    level = rng.normal(0, 3, 80)[trials["entity_id"]]
    trials["score"] = level + 0.2 * trials["dose"] + rng.normal(0, 0.2, len(trials))
    trials.loc[(level > 0) & (trials["dose"] == 3), "score"] = np.nan
    trials = trials.assign(source="a", target="a", direction="pls", control=0, layer=1, output=1.0)
    trials = trials.assign(floor=-9, ceiling=9)

    row, curve = slopes(trials, ["source"]).iloc[0], dose_response(trials)

    assert 0.17 < row["low"] < 0.2 < row["high"] < 0.23
    assert row["parsed_min"] < 0.6 and row["worst_low"] < 0 < row["high"] < row["worst_high"]
    assert curve["change"].tolist() == pytest.approx([-0.6, -0.2, 0, 0.2, 0.6], abs=0.12)

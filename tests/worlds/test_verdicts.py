"""One seeded run of every world at the demo's size. `make calibration` counts over many."""

from dataclasses import replace
from importlib import import_module

import pandas as pd
import pytest

from numlens.analysis.verdicts import Evidence
from numlens.study import catalog
from support.planted import Files
from worlds import calibrate, steering
from worlds.base import SIZES
from worlds.truths import CASES, WORLDS, run_world

# True, and so never `fails`, but too faint to be found every time at this size.
FAINT = {("few_entities", "A search"), ("as_published", "Steering")}
FAINT |= {("as_published", text) for text in ("The reading follows", "The gap between")}


@pytest.mark.parametrize(("experiment", "world"), WORLDS)
def test_true_claims_hold_and_no_others(tmp_path, experiment, world):
    claims = run_world(tmp_path, experiment, world, "demo", 0)

    for _, _, claim, kind in (case for case in CASES if case[:2] == (experiment, world)):
        faint = any(world == name and claim.startswith(text) for name, text in FAINT)
        allowed = {"fails", "undetermined"} if kind != "true" else {"holds", "undetermined" * faint}
        assert claims.loc[claim, "verdict"] in allowed, claim
    assert claims.loc[claims["verdict"] == "undetermined", "reason"].str.len().gt(20).all()
    assert not claims.loc[claims["id"].str.startswith("read "), "high"].gt(1).any()


def test_steering_is_found_with_enough_entities(tmp_path, rng):
    size = replace(SIZES["demo"], steered=150, layers=2)
    claims = steering.as_published(tmp_path, rng, size).set_index("claim")
    assert claims.loc["Steering birth year moves the answered birth year", "verdict"] == "holds"


def test_lost_answers_do_not_pass_for_an_effect_of_the_negative_dose(tmp_path, rng):
    def spoil(trials, along, noise):
        return trials.assign(answer=trials["answer"].mask((noise > 0) & (along < -1.5), "?"))

    size = replace(SIZES["demo"], steered=150, layers=2)
    steering.steered(tmp_path, rng, size, lambda basis, _: 0 * basis, spoil=spoil)

    cells = Files(tmp_path).read("steering").set_index(["source", "target", "direction"])
    cell = cells.loc["birth_year", "birth_year", "pls"]
    assert cell["down_slope"] > 0.05 and cell["down_low"] < 0


def test_every_claim_has_its_worlds_its_source_and_its_rule():
    modules = map(import_module, catalog.claim_modules())
    claims = [claim for module in modules for claim in module.claims(Evidence("m", {}, {}))]
    # The same rules serve the other compared attributes.
    texts = {
        c.row()["claim"].replace("death year", "birth year").replace("latitude", "birth year")
        for c in claims
    }

    assert texts == {case[2] for case in CASES}
    assert all(
        c.rule.startswith("It holds if") and (c.section or c.origin == "numlens") for c in claims
    )


def test_the_manual_shows_the_committed_calibration():
    table = pd.read_csv(calibrate.TABLE, dtype={"kind": str})
    assert set(table[calibrate.KEYS].itertuples(index=False, name=None)) == set(CASES)
    assert calibrate.page_with(table) == calibrate.PAGE.read_text()

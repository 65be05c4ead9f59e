"""The rules behind the verdicts, each beside the simpler rule that it replaces."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import spearmanr

from numlens.analysis import amplification_test, pattern_overlap
from numlens.analysis.causes import control_summary, judge_edit
from numlens.analysis.label_noise import RELIABILITY, noise_contamination, noise_cosine
from numlens.analysis.resampling import Estimate, Resampled
from numlens.analysis.verdicts import Claim, Evidence
from numlens.experiments.probing import claims as probing


def cells(rng, rho, count=26, n=400):
    source, other, noise = rng.normal(size=(3, n, count))
    return source, rho * source + np.sqrt(1 - rho**2) * other, noise


@pytest.mark.parametrize("rho", [0.4, -0.4])
def test_one_amplified_cell_among_plain_ones_is_found_and_named(rng, rho):
    source, target, noise = cells(rng, rho)
    reading = source + 0.6 * noise
    reading[:, 7] += np.sign(rho) * target[:, 7]
    reading[:50, 7] = np.nan

    found = amplification_test(reading, source, target, draws=300)

    assert (found.verdict, found.cells) == ("holds", [7]) and found.table[
        "amplification"
    ].mean() < 0
    probe, natural = (spearmanr(own[50:, 7], target[50:, 7]).statistic for own in (reading, source))
    assert found.table.loc[7, ["amplification", "n"]].tolist() == pytest.approx(
        [abs(probe) - abs(natural), 350]
    )


@pytest.mark.parametrize(
    ("rho", "blur", "leak", "verdict"),
    [
        (0.5, 1.2, 0, "fails"),
        (0.95, 1.2, 0, "undetermined"),  # the probe is weaker than the natural r
        (0.5, 0, 0, "undetermined"),  # it matches exactly
        (0.3, 0.1, -1.2, "fails"),  # it is stronger, but the other way
    ],
)
def test_falling_short_counts_only_where_the_probe_could_have_matched(
    rng, rho, blur, leak, verdict
):
    source, target, noise = cells(rng, rho, count=4, n=2000)
    assert (
        amplification_test(source + blur * noise + leak * target, source, target, draws=200).verdict
        == verdict
    )


def test_no_cell_of_many_is_amplified_by_chance(rng):
    def verdict():
        source, target, noise = cells(rng, 0, count=10, n=100)
        return amplification_test(source + 0.5 * noise, source, target, draws=100).verdict

    assert np.mean([verdict() == "holds" for _ in range(100)]) <= 0.07


def test_coming_first_among_the_controls_is_not_enough_for_the_best_of_many_layers(rng):
    by_rank, by_bar = [], []
    for _ in range(2000):
        useless, controls = rng.normal(size=16).max(), control_summary(rng.normal(size=19), 16)
        by_rank.append(useless > controls["control_max"])
        by_bar.append(useless > controls["control_bar"])
    assert np.mean(by_rank) > 0.25 and np.mean(by_bar) < 0.035


@pytest.mark.parametrize(
    ("changes", "verdict", "reason"),
    [
        ({}, "holds", ""),
        (
            control_summary([0.1] * 19, 4) | {"slope": 0.2, "low": 0.1},
            "undetermined",
            "effect is uneven",
        ),
        (control_summary([0.01] * 18, 4), "undetermined", "18 controls"),
        (control_summary([], 4), "undetermined", "0 controls"),
        (control_summary([0.01] * 18 + [-0.9], 4), "undetermined", "would not settle"),
        ({"bound_low": -0.1, "parsed": 0.6}, "undetermined", "40% of the answers are unreadable"),
        ({"slope": 0, "low": -0.01, "high": 0.01, "bound_high": 0.01}, "fails", "next to nothing"),
    ],
)
def test_an_edit_needs_19_controls_and_its_worst_case(changes, verdict, reason):
    row = {"slope": 0.4, "low": 0.3, "high": 0.5, "matched": 0.4, "bound_low": 0.3, "n": 24}
    rows = pd.DataFrame([row | control_summary([0.01] * 19, 4) | changes])
    claim = judge_edit(Claim("", "", "", None), rows, least=0.02)
    assert claim.verdict == verdict and reason in claim.reason


def test_the_data_said_to_be_needed_settles_four_studies_in_five(rng):
    claim = Claim("", "", "", Estimate(0.1, 0.1 - 0.196, 0.1 + 0.196), n=100)
    lows = rng.normal(0.1, claim.needed**-0.5, 4000) - 1.96 * claim.needed**-0.5
    assert np.mean(lows > 0) == pytest.approx(0.8, abs=0.03) and "780 test entities" in claim.reason


def test_more_test_entities_alone_are_not_said_to_settle_a_claim_about_probes(rng):
    draws = {"fidelity": rng.normal(0.1, 0.1, 1000), "contamination": np.zeros(1000)}
    statistics = {
        f"question {measure} population area": Resampled(own.mean(), own, 100)
        for measure, own in draws.items()
    }
    claims = {claim.id: claim for claim in probing.claims(Evidence("m", {}, statistics))}

    claim = claims["pattern population area"]
    assert f"with {claim.needed / 100:.1f} times the training entities" in claim.reason


def test_overlap_has_a_sign_and_finds_it_where_the_cosine_is_undetermined(rng):
    def overlap(loading):
        birth = rng.normal(size=550)
        start = 0.96 * birth + 0.28 * rng.normal(size=550)
        axes = np.eye(64)[:2]
        stored = np.outer(birth, axes[0]) + np.outer(start, loading @ axes)
        return vars(pattern_overlap(*(stored + rng.normal(size=(2, 550, 64))), birth, start))

    same, age, apart = (
        pd.DataFrame(overlap(np.array(loading)) for _ in range(60))
        for loading in ([1, 0], [-1, 0], [0, 1])
    )
    assert (
        (same["direction"] == "aligned").mean()
        > 0.7
        > 0.3
        > (same["verdict"] == "overlapping").mean()
    )
    assert (age["direction"] == "opposed").mean() > 0.7 and "overlapping" not in set(age["verdict"])
    assert (apart["direction"] != "undetermined").mean() <= 0.07


@pytest.mark.parametrize("r", [0.3, 0.63, 0.8, -0.63])
def test_the_bars_for_label_noise_are_what_separate_storage_gives(rng, r):
    first, other, *noise = rng.normal(size=(4, 20_000))
    rho = r / RELIABILITY
    stored = np.column_stack([first, rho * first + np.sqrt(1 - rho**2) * other])
    a, b = np.sqrt(RELIABILITY) * stored.T + np.sqrt(1 - RELIABILITY) * np.array(noise)

    overlap = pattern_overlap(stored, stored, a, b)
    left = [x - np.polyval(np.polyfit(a, x, 1), a) for x in (first, b)]

    assert overlap.cosine == pytest.approx(noise_cosine(r), abs=0.03)
    assert overlap.verdict != "overlapping"
    expected = noise_contamination(with_source=np.sqrt(RELIABILITY), natural=r)
    assert np.corrcoef(*left)[0, 1] == pytest.approx(expected, abs=0.02)

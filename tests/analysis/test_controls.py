"""Seeded simulations with planted truth: bias, coverage, verdicts and false positives."""

import numpy as np
import pandas as pd
import pingouin
import pytest

from numlens.analysis import fit_pls, partial_spearman, pattern_overlap
from numlens.analysis.correlations import unit_ranks
from numlens.analysis.resampling import Bootstrap, Estimate, Resampled
from numlens.analysis.significance import SelectionNull, holm, partial_p
from numlens.analysis.verdicts import Claim, Evidence
from numlens.experiments.controls.magnitude import folds, search_layer, shared_magnitude
from numlens.experiments.fewshot import claims as fewshot
from numlens.experiments.probing import claims as probing
from numlens.experiments.probing.spelling import spelling_readout
from numlens.experiments.probing.statistics import ProbeStatistics

HIDDEN = 128


def correlated(rng, n, rho):
    s = rng.normal(size=n)
    return s, rho * s + np.sqrt(1 - rho**2) * rng.normal(size=n)


def simulate(rng, n, rho, cosine, gain_b=3):
    """Two attributes, known with noise, written at a planted angle among nuisance factors."""
    s, t = correlated(rng, n, rho)
    u, other = np.linalg.qr(rng.normal(size=(HIDDEN, 2)))[0].T
    v = cosine * u + np.sqrt(1 - cosine**2) * other
    entity = 3 * np.outer(s + rng.normal(0, 0.5, n), u) + gain_b * np.outer(
        t + rng.normal(0, 0.5, n), v
    )
    entity += rng.normal(size=(n, 10)) @ rng.normal(0, 3 / np.sqrt(HIDDEN), (10, HIDDEN))
    return entity + rng.normal(size=entity.shape), entity + rng.normal(size=entity.shape), s, t


def overlaps(rng, repeats, *world, **options):
    return pd.DataFrame(
        vars(pattern_overlap(*simulate(rng, *world, **options), reliability=1))
        for _ in range(repeats)
    )


@pytest.mark.parametrize(("n", "rho", "repeats"), [(777, 0.57, 60), (4000, 0.96, 20)])
@pytest.mark.parametrize("planted", [0, 0.5, 1])
def test_overlap_is_unbiased_covers_and_gives_the_right_verdict(rng, n, rho, repeats, planted):
    found = overlaps(rng, repeats, n, rho, planted)
    assert found["cosine"].mean() == pytest.approx(planted, abs=0.05)
    assert ((found["low"] <= planted) & (planted <= found["high"])).mean() >= 0.9
    assert (found["verdict"] == ("overlapping" if planted else "separate")).mean() >= 0.9


@pytest.mark.parametrize(("planted", "wrong"), [(0, "overlapping"), (0.5, "separate")])
def test_overlap_abstains_on_few_nearly_collinear_entities(rng, planted, wrong):
    verdicts = overlaps(rng, 50, 402, 0.96, planted)["verdict"]
    assert wrong not in set(verdicts) and (verdicts == "undetermined").mean() > 0.7


def test_an_attribute_that_is_not_encoded_or_constant_states_get_no_verdict(rng):
    assert set(overlaps(rng, 30, 777, 0.57, 0, gain_b=0)["verdict"]) == {"undetermined"}
    assert np.isnan(pattern_overlap(*np.full((2, 50, 4), 0.1), *correlated(rng, 50, 0.5)).cosine)


def overlap_by_the_book(a, b, s, t):
    design = np.column_stack([np.ones(len(s)), s / s.std(), t / t.std()])
    hat = np.linalg.pinv(design)
    free = 1 - np.diag(design @ hat)
    sides = [(hat[i], hat[i] @ x, x - design @ hat @ x) for i, x in ((1, a), (2, b))]

    def product(x, y):
        return x[1] @ y[1] - np.sum(x[0] * y[0] * np.sum(x[2] * y[2], axis=1) / free)

    return product(*sides) / np.sqrt(product(sides[0], sides[0]) * product(sides[1], sides[1]))


def interval_by_the_book(a, b, s, t):
    whole, groups = (a.astype(float), b.astype(float), s, t), np.arange(len(s)) % 20
    parts = [overlap_by_the_book(*(x[groups != g] for x in whole)) for g in range(20)]
    cosine, margin = overlap_by_the_book(*whole), 2.093024054 * np.sqrt(19 * np.var(parts))
    return [cosine - margin, cosine, cosine + margin]


@pytest.mark.parametrize(("dtype", "tolerance"), [("f8", 1e-7), ("f4", 1e-5), ("f2", 1e-5)])
@pytest.mark.parametrize("n", [45, 203, 1500])
def test_overlap_equals_regressing_afresh_without_each_group(rng, n, dtype, tolerance):
    a, b, s, t = simulate(rng, n, 0.5, 0.5)
    a, b, s[7] = (a + 300).astype(dtype), b.astype(dtype), 6
    found = pattern_overlap(a, b, s, t)
    expected = interval_by_the_book(a, b, s, t)
    assert [found.low, found.cosine, found.high] == pytest.approx(expected, abs=tolerance)


@pytest.mark.parametrize("outlier", [10, 20, 100, 3000])
def test_an_outlier_leaves_the_overlaps_interval_exact(rng, outlier):
    a, b, s, t = simulate(rng, 600, 0.5, 0.5)
    shift = outlier * np.linalg.lstsq(np.column_stack([s, t]), a)[0][0]
    a[7], b[7], s[7] = a[7] + shift, b[7] + shift, s[7] + outlier
    a, b = a.astype("f4"), b.astype("f4")
    found = pattern_overlap(a, b, s, t)
    expected = interval_by_the_book(a, b, s, t)
    assert [found.low, found.cosine, found.high] == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("unusual", [[3], [3, 4]])
def test_a_slope_that_rests_on_one_or_two_entities_gives_no_overlap(rng, unusual):
    a, b, _, t = simulate(rng, 100, 0.5, 0.5)
    assert np.isnan(pattern_overlap(a, b, np.isin(np.arange(100), unusual), t).cosine)


def test_separate_storage_shows_contamination_and_is_still_called_separate(rng):
    on_s, on_t, s, t = simulate(rng, 2000, 0.57, 0)
    predicted = fit_pls(on_s[:1000], s[:1000], 8).predict(on_t[1000:])[:, 4]
    assert partial_spearman(predicted, t[1000:], given=s[1000:]) > 0.1
    assert pattern_overlap(on_s, on_t, s, t).verdict == "separate"


def test_each_resample_equals_ranking_the_drawn_entities_afresh(rng):
    x, y, z = (rng.normal(size=(3, 40)) + rng.normal(size=40)).round()
    bootstrap = Bootstrap(range(60), 5, rng)
    drawn = [np.repeat(np.arange(40), counts[:40].astype(int)) for counts in bootstrap._counts.T]
    expected = [partial_spearman(x[rows], y[rows], z[rows]) for rows in drawn]
    assert bootstrap.spearman(np.arange(40), x, y, z).draws == pytest.approx(expected)


def test_bootstrap_intervals_cover(rng):
    truth, covered = 6 / np.pi * np.arcsin(0.3), []
    for _ in range(200):
        found = (
            Bootstrap(range(150), 300, rng)
            .spearman(np.arange(150), *correlated(rng, 150, 0.6))
            .estimate()
        )
        covered.append(found.low < truth < found.high)
    assert 0.91 <= np.mean(covered) <= 0.99


def test_holm_equals_pingouin():
    p = [0.01, np.nan, 0.04, 0.03, 0.5, 0.01]
    assert holm(p) == pytest.approx(pingouin.multicomp(p, method="holm")[1], nan_ok=True)


def test_the_partial_test_keeps_its_level_under_a_curved_confounder_and_has_power(rng):
    def rejected(link):
        z, e, f = rng.normal(size=(3, 400))
        return (
            partial_p(np.tanh(3 * z) + 0.5 * e, np.tanh(3 * z) + 0.5 * (f + link * e), given=z)
            < 0.05
        )

    assert 0.025 < np.mean([rejected(0) for _ in range(600)]) < 0.08
    assert np.mean([rejected(0.3) for _ in range(50)]) > 0.9


def test_the_selection_null_keeps_its_level_and_has_power(rng):
    def p(signal):
        values, drift = rng.normal(size=100), rng.normal(size=(100, 6))
        null, best = SelectionNull(values, permutations=99, top=5, rng=rng), None
        for _ in range(6):
            drift = 0.7 * drift + 0.7 * rng.normal(size=drift.shape)
            best = null.merge(best, null.strongest(unit_ranks(drift.T + signal * values)))
        return null.test(best)[1]

    assert 0.025 < np.mean([p(0) <= 0.05 for _ in range(500)]) < 0.08
    assert p(0.5) == 0.01


def headline(rng, values, readout):
    """`readout` gives one probe's prediction for each entity, the same on every prompt."""
    n = len(readout)
    test = pd.DataFrame(
        [(i, a, v[i]) for a, v in values.items() for i in range(n)],
        columns=["entity_id", "attribute", "value"],
    )
    readouts = dict.fromkeys(values, np.tile(readout, len(values))[:, None])
    steady, unspelled = (dict.fromkeys(readouts, np.zeros(s)) for s in ((len(test), 2), len(test)))
    return ProbeStatistics(test, readouts, steady, unspelled, Bootstrap(range(n), 200, rng))


@pytest.mark.parametrize(
    ("leak", "noise", "verdict"),
    [
        (1, 0.1, "amplified"),
        (0, 1.2, "weakened"),
        (0, 3, "undetermined"),
        (0, 0.01, "undetermined"),
    ],
)
def test_amplification_compares_the_probe_with_the_data(rng, leak, noise, verdict):
    s, t = correlated(rng, 500, -0.5)
    found = headline(rng, {"s": s, "t": t}, s - leak * t + rng.normal(0, noise, 500))
    assert found.amplification({"s"}).set_index("source").loc["s", "verdict"] == verdict


def test_holding_all_attributes_removes_contamination_that_a_third_one_caused(rng):
    s, third, noise, error = rng.normal(size=(4, 1500))
    found = headline(rng, {"s": s, "t": third + noise, "third": third}, s + third + error)
    row = found.controlled().set_index(["source", "target"]).sort_index().loc["s", "t"]
    assert found.partials["contamination"]["s", "t"].value > 0.4
    assert row["contamination"] == pytest.approx(0, abs=0.08) and row["held"] == "third"


def magnitude(rng, shared):
    classes, layer = {"a": "x", "b": "x", "c": "y"}, {}
    for number, attribute in enumerate(classes):
        offset, layer[attribute] = 20 * rng.normal(size=16), {}
        for split in ("train", "dev", "test"):
            values, states = rng.random(60), rng.normal(size=(60, 16)) + offset
            states[:, 0 if shared else number] += 5 * values
            layer[attribute][split] = states, values
    seed = int(rng.integers(99))
    return shared_magnitude([search_layer(1, layer, folds(classes), shuffles=19, seed=seed)])


def test_a_shared_magnitude_direction_is_found_only_where_it_was_planted(rng):
    planted = magnitude(rng, shared=True)
    assert len(planted) == 6 and (planted["rho"] > 0.6).all() and (planted["p"] <= 0.05).all()
    assert (pd.concat(magnitude(rng, shared=False) for _ in range(25))["p"] <= 0.05).mean() < 0.1


def test_spelling_gives_away_a_value_that_endings_carry_and_no_other(rng):
    east = rng.random(300) < 0.5
    names = [f"{rng.integers(10**5)}{'zhou' if e else 'ville'}" for e in east]
    for values, low, high in (
        (east + rng.normal(0, 0.1, 300), 0.6, 1),
        (rng.normal(size=300), -0.25, 0.25),
    ):
        predicted = spelling_readout(
            (names[:150], values[:150]), (names[150:200], values[150:200]), names[200:]
        )
        assert low < partial_spearman(predicted, values[200:]) < high


@pytest.mark.parametrize(
    ("found", "verdict"),
    [
        (Estimate(2, 1, 3), "holds"),
        (Estimate(0, -1, 0.4), "fails"),
        (Estimate(1, 0, 2), "undetermined"),
        (Estimate(9), "undetermined"),
        (None, "not tested"),
    ],
)
def test_a_claim_is_judged_by_its_whole_interval(found, verdict):
    assert Claim("", "", "", found, bar=0.5).row()["verdict"] == verdict


def test_claims_across_settings_and_models_pair_their_resamples(rng):
    wobble = rng.normal(0, 0.2, 500)

    def statistics(**values):
        return {name.replace("_", " "): Resampled(v, v + wobble) for name, v in values.items()}

    probe = {"attribute": "a", "setting": "question", "shuffled_95": 0, "spelling": 0}
    probe["beats_baselines"] = True
    larger = Evidence("large", {}, statistics(distraction_a=0.55))
    small = Evidence(
        "small",
        {"baselines": pd.DataFrame([probe])},
        statistics(question_within=0.65, isolated_within=0.6, distraction_a=0.5),
        larger,
    )
    claims = [*probing.claims(small), *fewshot.claims(small)]
    verdicts = {claim.text: claim.row()["verdict"] for claim in claims}

    assert verdicts["Asking the question sharpens the probes"] == "holds"
    assert verdicts["A smaller model follows the examples more"] == "fails"


def test_a_filter_on_a_column_that_is_not_there_is_an_error():
    evidence = Evidence("m", {"pull": pd.DataFrame({"model": ["m", "n"], "attribute": "a"})}, {})
    assert len(evidence.rows("pull", attribute="a")) == 1 and evidence.rows("absent", a=1).empty
    with pytest.raises(KeyError, match="no column atribute"):
        evidence.rows("pull", atribute="b")


def test_spelling_sees_a_names_form(rng):
    letters = np.array(list("abcdefghiklmnoprstu"))

    def word(length):
        return "".join(rng.choice(letters, length)).capitalize()

    for form in (
        lambda big: f"{word(6)} {word(1) + '. ' if big else ''}{word(6)}",
        lambda big: word(5 + 4 * big),
    ):
        values = rng.integers(2, size=300)
        names = list(map(form, values))
        read = spelling_readout(
            (names[:100], values[:100]), (names[100:150], values[100:150]), names[150:]
        )
        assert np.mean((read > 0.5) == values[150:]) > 0.97

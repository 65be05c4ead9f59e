"""Pull, distraction, directions and slopes, on simulated answerers."""

import numpy as np
import pandas as pd
import pingouin
import pytest
from sklearn.cross_decomposition import PLSRegression

from numlens.analysis import comparison, directions, fewshot, steering
from numlens.analysis.pull import knows, pull
from numlens.analysis.transforms import fit_transform

LOG = fit_transform([1, 1e9], "log")


def answerer(rng, planted, *, noise=0.5, n=120, group=1):
    """Answers that mix the truth and the examples on the log scale."""
    truth, rows = rng.normal(10, 2, n), []
    for arm, centre in (("low", 7), ("high", 13)):
        examples = rng.normal(centre, 1, (n // group, 4)).repeat(group, axis=0)
        quirk = rng.normal(0, noise, n // group).repeat(group) + rng.normal(0, noise, n)
        output = (1 - planted) * truth + planted * examples.mean(axis=1) + quirk
        columns = {"output": np.expm1(output), "example_values": list(np.expm1(examples))}
        ids = {"entity_id": np.arange(n), "context": np.arange(n) // group}
        rows.append(pd.DataFrame(columns | ids | {"arm": arm, "truth": np.expm1(truth)}))
    return pd.concat(rows, ignore_index=True).sample(frac=1, random_state=rng)


@pytest.mark.parametrize(("planted", "group"), [(0, 1), (0.3, 1), (1, 1), (0.3, 10)])
def test_a_planted_pull_is_recovered_and_covered(rng, planted, group):
    found = pd.DataFrame(
        pull(answerer(rng, planted, group=group), scale=LOG, example_scale=LOG) for _ in range(60)
    )
    assert found["pull"].mean() == pytest.approx(planted, abs=0.02)
    assert ((found["low"] < planted) & (planted < found["high"])).mean() >= 0.9
    assert (found["high"] - found["low"]).mean() < 0.2


def test_a_small_steady_pull_outscores_a_large_noisy_one_in_correlation_only(rng):
    small, large = answerer(rng, 0.02, noise=0.003), answerer(rng, 0.3, noise=2)
    rho = [
        fewshot.distraction(a.assign(attribute="a"), ["attribute"], draws=20, seed=0)[0][
            "rho"
        ].item()
        for a in (small, large)
    ]
    pulls = [pull(a, scale=LOG, example_scale=LOG)["pull"] for a in (small, large)]
    assert rho[0] > rho[1] and pulls[0] < pulls[1] / 5


def test_unparsed_answers_are_counted_and_bounded_but_never_filled_in(rng):
    answers = answerer(rng, 0.3)
    answers.loc[(answers["arm"] == "high") & (answers["entity_id"] < 30), "output"] = np.nan
    found = pull(answers, scale=LOG, example_scale=LOG)
    assert (found["n"], found["parsed_high_arm"], found["parsed_low_arm"]) == (90, 0.75, 1)
    assert found["worst_low"] < found["low"] < 0.3 < found["high"] < found["worst_high"]


def test_distraction_equals_pingouin_on_the_parsed_answers(rng):
    answers = answerer(rng, 0.3).query("arm == 'low'").assign(attribute="a").reset_index(drop=True)
    answers.loc[:11, "output"] = np.nan
    answers.loc[12:17, "output"] = answers["example_values"].str[0]
    answers["mean"] = answers["example_values"].map(np.mean)

    row = fewshot.distraction(answers, ["attribute"], draws=100, seed=0)[0].iloc[0]

    expected = pingouin.partial_corr(answers, "output", "mean", "truth", method="spearman")[
        "r"
    ].item()
    assert row[["rho", "n", "parsed", "copied"]].tolist() == pytest.approx(
        [expected, 108, 0.9, 0.05]
    )


def test_a_value_is_known_within_a_tenth_of_the_quantile_scale():
    scale = fit_transform(np.arange(101) ** 3, "quantile")
    outputs = pd.Series([59**3, 61**3, np.nan])
    assert knows(outputs, truth=pd.Series([50**3] * 3), quantile=scale).tolist() == [
        True,
        False,
        False,
    ]


def test_the_pls_direction_is_the_first_component_in_the_states_units_pointing_up(rng):
    values = rng.normal(size=200)
    states = (rng.normal(size=(200, 12)) - values[:, None]) * rng.lognormal(size=12)
    expected = PLSRegression(1).fit(states, values).x_weights_[:, 0] * states.std(axis=0)

    found = directions.pls_direction(states, values)

    assert abs(found.unit @ expected) == pytest.approx(np.linalg.norm(expected))
    assert np.corrcoef(states @ found.unit, values)[0, 1] > 0.5
    assert found.shift(2) @ found.unit == pytest.approx(2 * (states @ found.unit).std(ddof=1))


def test_the_joint_direction_spares_a_correlated_attribute_that_pls_moves(rng):
    source = rng.normal(size=3000)
    other = 0.6 * source + 0.8 * rng.normal(size=3000)
    states = np.column_stack([source, other, np.zeros(3000)]) + 0.3 * rng.normal(size=(3000, 3))
    plain = directions.pls_direction(states, source).unit
    joint = directions.joint_direction(states, source, held=other[:, None]).unit
    assert [plain[1] / plain[0], joint[1] / joint[0]] == pytest.approx([0.6, 0], abs=0.04)


def test_controls_follow_the_states_covariance_and_keep_random_signs(rng):
    states = rng.normal(size=(300, 3)) * [10, 1, 0.01]
    units = np.array(
        [d.unit for _, d in directions.control_directions(states, states[:, 0], 60, rng)]
    )
    assert 0.3 < np.mean(units[:, 0] > 0) < 0.7 and np.median(np.abs(units[:, 2])) < 0.01


def test_a_planted_steering_slope_survives_answers_that_go_missing_by_entity(rng):
    trials = pd.MultiIndex.from_product(
        [range(80), [-3, -1, 0, 1, 3]], names=["entity_id", "dose"]
    ).to_frame(index=False)
    level = rng.normal(0, 3, 80)[trials["entity_id"]]
    trials["score"] = level + 0.2 * trials["dose"] + rng.normal(0, 0.2, len(trials))
    trials.loc[(level > 0) & (trials["dose"] == 3), "score"] = np.nan
    trials = trials.assign(source="a", target="a", direction="pls", control=0, layer=1, output=1.0)
    trials = trials.assign(floor=-9, ceiling=9)

    row, curve = steering.slopes(trials, ["source"]).iloc[0], steering.dose_response(trials)

    assert 0.17 < row["low"] < 0.2 < row["high"] < 0.23
    assert row["parsed_min"] < 0.6 and row["worst_low"] < 0 < row["high"] < row["worst_high"]
    assert curve["change"].tolist() == pytest.approx([-0.6, -0.2, 0, 0.2, 0.6], abs=0.12)


def questions(correct):
    pair = np.arange(len(correct)) // 2
    ids = {"first_id": np.arange(len(correct)), "second_id": np.arange(len(correct)) ^ 1}
    return pd.DataFrame(ids | {"pair": pair, "correct": correct, "known": pair % 2 == 0})


@pytest.mark.parametrize(
    ("skill", "count", "competent"),
    [(0.5, 2000, False), (0.72, 200, False), (1, 8, False), (0.9, 400, True)],
)
def test_the_gate_needs_the_whole_interval_above_the_bar(rng, skill, count, competent):
    assert comparison.is_competent(questions(rng.random(count) < skill)) == competent


def test_filters_keep_whole_pairs():
    asked = questions([True, False, True, True, True, True])
    kept = {
        f: comparison.passing(asked, f)["pair"].tolist()
        for f in [(), ("correctness",), ("correctness", "knowledge")]
    }
    assert list(kept.values()) == [[0, 0, 1, 1, 2, 2], [1, 1, 2, 2], [2, 2]]


@pytest.mark.parametrize(("gain", "flipped"), [(1, 1), (-1, 0)])
def test_an_edit_that_changes_answers_the_wrong_way_scores_no_directed_flips(gain, flipped):
    trials = pd.DataFrame(
        [(p, d, (-1) ** p) for p in range(6) for d in (-2, 2)],
        columns=["prompt_id", "dose", "margin"],
    )
    trials = trials.assign(pair=trials["prompt_id"] // 2, control=0, polarity=-1, layer=1)
    trials["edited"] = trials["margin"] - gain * trials["dose"]
    row = comparison.edit_effects(trials, ["layer"]).iloc[0]
    assert row[["changed", "flipped", "slope"]].tolist() == [1, flipped, gain]

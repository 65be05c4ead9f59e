"""Pull and distraction, on simulated answerers."""

import numpy as np
import pandas as pd
import pingouin
import pytest

from numlens.analysis.transforms import fit_transform
from numlens.experiments.fewshot import correlations
from numlens.experiments.fewshot.examples import FewShot
from numlens.experiments.fewshot.pull import pull, pull_numbers
from support.planted import facts_of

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
        correlations.distraction(a.assign(attribute="a"), ["attribute"], draws=20, seed=0)[0][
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

    row = correlations.distraction(answers, ["attribute"], draws=100, seed=0)[0].iloc[0]

    expected = pingouin.partial_corr(answers, "output", "mean", "truth", method="spearman")[
        "r"
    ].item()
    assert row[["rho", "n", "parsed", "copied"]].tolist() == pytest.approx(
        [expected, 108, 0.9, 0.05]
    )


@pytest.mark.parametrize(("by_names", "by_numbers"), [(0.5, 0), (0, 0.5), (0.2, 0.3)])
def test_pull_numbers_leaves_out_what_the_examples_names_do(by_names, by_numbers):
    facts = facts_of({"a": np.arange(430.0)})
    options = {"examples": "a", "shots": 4, "group": 2, "layout": "lines", "swapped": True}
    asked = pd.DataFrame(FewShot(facts, {"a": "{entity}?"}, 0).by_arm("a", 60, **options))
    true = facts.set_index("entity_id")["value"]
    named = asked["example_ids"].map(lambda ids: true[ids].mean())
    asked["output"] = by_names * named + by_numbers * asked["example_values"].map(np.mean)
    scale = fit_transform([0, 430], "identity")

    assert set(asked["arm"]) == {"low", "high", "low values", "high values"}
    assert pull(asked, scale=scale, example_scale=scale)["pull"] == pytest.approx(
        by_names + by_numbers
    )
    assert pull_numbers(asked, scale)["pull_numbers"] == pytest.approx(by_numbers)


def test_copier_is_the_pull_of_repeating_an_example_of_another_attribute(rng):
    answers = answerer(rng, 0)
    answers["example_values"] = answers["example_values"].map(lambda values: values[:1])
    answers["output"] = answers["example_values"].str[0]
    scales = {"scale": fit_transform(rng.lognormal(14, 2, 500), "quantile")}
    found = pull(
        answers, **scales, example_scale=fit_transform(rng.lognormal(10, 3, 500), "quantile")
    )
    assert found["copier"] == pytest.approx(found["pull"]) and 0.2 < found["copier"] < 0.8

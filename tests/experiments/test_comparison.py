"""Comparison tables from planted answers."""

from itertools import permutations

import msgspec
import numpy as np
import pandas as pd
import pytest
from sklearn.cross_decomposition import PLSRegression
from sklearn.metrics import r2_score
from sklearn.model_selection import PredefinedSplit, cross_val_predict

from numlens.analysis.folds import REPEATS, fold_of
from numlens.analysis.transforms import fit_transform
from numlens.analysis.verdicts import Evidence
from numlens.config import Comparing
from numlens.experiments.comparison import scores
from numlens.experiments.comparison.claims import claims
from numlens.experiments.comparison.measure import measure_comparison
from numlens.experiments.comparison.pairing import name_slopes
from numlens.experiments.comparison.prompts import comparison_prompts, write_comparisons
from numlens.experiments.comparison.scores import error_analysis
from numlens.experiments.comparison.spec import Compared, Judging
from numlens.experiments.comparison.splits import split_effect
from numlens.experiments.comparison.wordings import choose_wording
from support.planted import Files, believing, facts_of, save_states


def test_the_error_analysis_finds_a_model_that_guesses_yes_on_close_pairs():
    # Values 0 to 8 lie an eighth apart on the quantile scale. The model knows those above 2.
    asked = pd.DataFrame(permutations(range(9), 2), columns=["first_value", "second_value"])
    low, high = asked.min(axis=1), asked.max(axis=1)
    asked = asked.assign(
        first_id=asked["first_value"],
        second_id=asked["second_value"],
        pair=9 * low + high,
        correct=(high - low > 1) | (asked["first_value"] == low),
        known=low > 2,
    )

    table = error_analysis(
        asked, fit_transform(np.arange(9), "quantile"), pd.DataFrame()
    ).set_index("group")

    assert table["n"].tolist() == [0, 16, 26, 30, 36, 36, 30, 42]
    assert table["accuracy"].dropna().tolist() == [0.5, 1, 1, 1, 28 / 36, 25 / 30, 39 / 42]


def questions(correct):
    pair = np.arange(len(correct)) // 2
    ids = {"first_id": np.arange(len(correct)), "second_id": np.arange(len(correct)) ^ 1}
    return pd.DataFrame(ids | {"pair": pair, "correct": correct, "known": pair % 2 == 0})


@pytest.mark.parametrize(
    ("skill", "count", "competent"),
    [(0.5, 2000, False), (0.72, 200, False), (1, 8, False), (0.9, 400, True)],
)
def test_the_gate_needs_the_whole_interval_above_the_bar(rng, skill, count, competent):
    assert (scores.accuracy(questions(rng.random(count) < skill)).low > 0.7) == competent


def test_filters_keep_whole_pairs():
    asked = questions([True, False, True, True, True, True])
    kept = {
        f: scores.passing(asked, f)["pair"].tolist()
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
    row = scores.edit_effects(trials, ["layer"]).iloc[0]
    assert row[["changed", "flipped", "slope"]].tolist() == [1, flipped, gain]


QUESTION = {"question": "{first} before {second}?", "yes_if_first_is": "smaller"}
QUESTION["opposite"] = {"question": "{first} after {second}?", "yes_if_first_is": "larger"}
# Each takes the two values, from 0 to 1, and +1 for "before" or -1 for "after". It gives a margin.
COMPARERS = {
    "perfect, but likes Yes": lambda a, b, asks: 5 + asks * (b - a),
    "Yes alone": lambda a, b, asks: 5 + 0 * a,
    "order alone": lambda a, b, asks: (b - a) * (2 + asks),
    "first name alone": lambda a, b, asks: -asks * a,
    "second name alone": lambda a, b, asks: asks * np.tanh(5 * (b - 0.5)),
    "backwards": lambda a, b, asks: asks * (a - b),
}


FAME = np.random.default_rng(1).random(430)  # by an entity's value


def compare(folder, comparer, *, pairs=400, noise=0.01, knows=True, from_memory=None):
    """Return the tables and the verdict that these margins lead to."""
    rng = np.random.default_rng(0)
    files = Files(folder).write(facts=facts_of({"a": rng.permutation(430).astype(float)}))
    entry = msgspec.convert({"question": "{entity}?", "comparison": QUESTION}, Compared)
    write_comparisons(files, files, attributes={"a": entry}, pairs=pairs, seed=0)
    prompts = files.read("prompts")
    shown = prompts["first_value"] / 430, prompts["second_value"] / 430, prompts["polarity"]
    margin = comparer(*shown).where(prompts["stated"], (from_memory or comparer)(*shown))
    margin += rng.normal(0, noise, len(prompts))
    believing(files, lambda truths: truths if knows else rng.permutation(truths))
    facts = files.read("facts")
    files.write(
        margins=prompts[["prompt_id"]].assign(margin=margin, mass=0.9),
        covariates=facts[["entity_id"]].assign(fame=FAME[facts["value"].astype(int)]),
    )
    index = prompts[["prompt_id"]].merge(
        pd.Series(["first", "second", "answer"], name="read"), how="cross"
    )
    files["activations"] = save_states(folder / "states", index, [rng.normal(size=(len(index), 6))])
    files["comparison_steps"] = folder / "steps.parquet"
    measure_comparison(
        files,
        files,
        judging=Judging("quantile", ("knowledge", "correctness")),
    )
    table = files.read("comparison")
    verdicts = {
        c.text: c.row()["verdict"] for c in claims(Evidence("m", {"comparison": table}, {}))
    }
    return table.iloc[0], verdicts["The model can compare by a"]


@pytest.mark.parametrize(
    ("name", "paired", "verdict"),
    [
        ("perfect, but likes Yes", 1, "holds"),
        ("Yes alone", 0.5, "fails"),
        ("order alone", 0.5, "fails"),
        ("first name alone", 1, "undetermined"),
        ("second name alone", 0.95, "undetermined"),
        ("backwards", 0, "fails"),
    ],
)
def test_only_a_model_that_compares_both_names_is_competent(tmp_path, name, paired, verdict):
    row, found = compare(tmp_path, COMPARERS[name])

    assert row["accuracy_paired"] == pytest.approx(paired, abs=0.05) and row["n_pairs"] == 320
    assert (row["competent"], found) == (verdict == "holds", verdict)
    assert (row["edits"] == "run") == row["competent"]


def test_a_liking_for_yes_fails_at_answering_and_too_few_pairs_give_no_verdict(tmp_path):
    row, verdict = compare(tmp_path, COMPARERS["perfect, but likes Yes"], pairs=300)
    assert row[["accuracy", "yes_share", "fails_at", "competent"]].tolist() == [
        0.5,
        1,
        "answering",
        True,
    ]
    assert verdict == "undetermined"


@pytest.mark.parametrize(
    ("knows", "told", "step"),
    [
        (False, "perfect, but likes Yes", "knowing"),
        (True, "Yes alone", "comparing stated values"),
        (True, "perfect, but likes Yes", "comparing from memory"),
    ],
)
def test_the_step_that_fails_is_named(tmp_path, knows, told, step):
    row, _ = compare(tmp_path, COMPARERS[told], knows=knows, from_memory=COMPARERS["Yes alone"])
    assert row["fails_at"] == step and not row["competent"]


def test_name_slopes_cover_zero_for_a_name_that_is_not_read(rng):
    facts = facts_of({"a": rng.random(430)})
    asked = pd.DataFrame(
        comparison_prompts(facts, "a", msgspec.convert(QUESTION, Comparing), pairs=800, seed=0)
    )
    quantile, covered = fit_transform(facts["value"], "quantile"), []
    for _ in range(100):
        quirk = pd.Series(rng.normal(size=430), facts["entity_id"])
        lean = asked["first_value"] + asked["second_id"].map(quirk) + asked["first_id"].map(quirk)
        _, second = name_slopes(asked.assign(margin=-asked["polarity"] * lean), quantile)
        covered.append(second.low < 0 < second.high)
    assert 0.9 <= np.mean(covered) < 1


def test_the_wording_is_chosen_on_dev_alone(tmp_path):
    facts = facts_of({"a": np.arange(430.0)})
    rows = comparison_prompts(
        facts,
        "a",
        msgspec.convert(QUESTION, Comparing),
        pairs=100,
        seed=0,
        wordings=["question", "examples"],
    )
    prompts = pd.DataFrame(rows).reset_index(names="prompt_id")
    dev = prompts[prompts["split"] == "dev"]
    margins = dev[["prompt_id"]].assign(
        margin=dev["yes"] * (dev["wording"] == "examples") + 3.0, mass=1
    )
    files = Files(tmp_path).write(prompts=prompts, margins=margins)

    choose_wording(files, files)

    table = files.read("comparison_wordings")
    assert table["accuracy_paired"].tolist() == [0.5, 1]
    assert table["accuracy"].tolist() == [0.5, 0.5] and table["yes_share"].tolist() == [1, 1]
    assert files.read("chosen")["wording"].value_counts().to_dict() == {
        "examples": len(prompts) / 2
    }


def test_a_claim_is_about_the_chosen_probe_where_layers_tie_on_dev():
    probes = pd.DataFrame({"layer": [1, 2], "score": [0.9, 0.8], "chosen": [False, True]})
    probes = probes.assign(attribute="birth_year", read="answer", filtered=True, dev_score=0.9)
    evidence = Evidence("m", {"comparison_probes": probes.assign(low=0.75, high=1, n=50)}, {})

    found = {claim.id: claim for claim in claims(evidence)}

    assert found["read answer birth_year"].estimate.value == 0.8


def mentioned(rng, times, *, signal):
    """Return states that hold a code for each of 60 names, and so much of its value."""
    values, codes = rng.normal(size=60), rng.normal(size=(60, 200))
    codes += signal * values[:, None]
    who = np.repeat(np.arange(60), times)
    return codes[who] + rng.normal(0, 0.1, (len(who), 200)), values[who], pd.Series(who).astype(str)


def test_a_split_by_mention_rewards_states_that_hold_only_the_name(rng):
    found = split_effect(*mentioned(rng, 6, signal=0))

    assert found["by_entity"] < 0.05 and found["by_mention"] > 0.9 and found["leaked"] == 1
    assert found["gain"] == pytest.approx(found["by_mention"] - found["by_entity"])
    assert found["low"] > 0.5 and (found["n"], found["entities"]) == (360, 60)


def test_the_splits_agree_where_no_entity_is_named_twice_and_match_scikit_learn(rng):
    states, values, entities = mentioned(rng, 1, signal=0.2)

    found = split_effect(states, values, entities)

    splits = (PredefinedSplit(fold_of(entities, 0, repeat)) for repeat in range(REPEATS))
    predicted = (cross_val_predict(PLSRegression(5), states, values, cv=cv) for cv in splits)
    assert found["by_entity"] == pytest.approx(np.mean([r2_score(values, p) for p in predicted]))
    assert found["leaked"] == 0 and found["low"] <= 0 <= found["high"]


def test_a_model_that_compares_by_fame_is_right_only_where_fame_orders_the_pair_rightly(tmp_path):
    def by_fame(a, b, asks):
        return asks * (FAME[(430 * b).round().astype(int)] - FAME[(430 * a).round().astype(int)])

    compare(tmp_path, by_fame, noise=0)

    errors = Files(tmp_path).read("comparison_errors").query("by == 'fame'").set_index("group")
    assert errors["accuracy_paired"].to_dict() == {
        "orders the pair rightly": 1,
        "orders the pair wrongly": 0,
    }

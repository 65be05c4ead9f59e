"""Results for each entity and each group, and a probe against its covariates."""

import numpy as np
import pandas as pd
import pingouin
import pytest

from numlens.analysis.covariates import EMPTY, RARE, design, groups
from numlens.analysis.resampling import Bootstrap
from numlens.analysis.verdicts import Claim, Estimate
from numlens.experiments.probing.change import compare_models
from numlens.experiments.probing.entities import describe_entities
from numlens.experiments.probing.figures import cross_attribute
from numlens.experiments.probing.measure import summarise_probes
from support.planted import Files, believing
from worlds.covariates import coverage, is_readable, partial_interval, probed


@pytest.mark.parametrize("seed", range(3))
def test_a_probe_of_a_category_passes_only_until_that_is_a_covariate(tmp_path, seed):
    world = {"category": 1, "value": 0}
    assert is_readable(probed(tmp_path / "a", seed, **world, with_covariates=False))

    files = probed(tmp_path / "b", seed, **world)

    row = files.read("baselines").iloc[0]
    assert not is_readable(files) and not row["beats_baselines"]
    assert row["covariates"] > 0.5 and abs(row["beyond_covariates"]) < 0.25
    cells = files.read("cross_attribute").assign(model="m", setting="question")
    texts = [text.get_text() for text in cross_attribute.draw(cells).axes[0].texts]
    assert cells["p"].item() < 0.001 and "weak" in texts[0] and "*" not in texts[0]


@pytest.mark.parametrize("seed", range(3))
def test_a_probe_of_the_value_still_passes_beside_a_correlated_covariate(tmp_path, seed):
    assert is_readable(probed(tmp_path, seed, category=1, value=0.4))


@pytest.mark.parametrize("seed", range(5))
def test_a_partial_correlation_with_several_covariates_is_pingouins(seed):
    rng = np.random.default_rng(seed)
    covariates = pd.DataFrame(
        {"field": rng.choice(list("abcd"), 80), "fame": rng.lognormal(size=80)}
    )
    covariates["age"] = rng.integers(5, size=80)
    x, y = covariates["fame"].to_numpy() + rng.normal(size=(2, 80))
    table = pd.get_dummies(covariates, drop_first=True, dtype=float)
    theirs = pingouin.partial_corr(table.assign(x=x, y=y), "x", "y", list(table), method="spearman")

    ours = Bootstrap(range(80), 100, rng).spearman(range(80), x, y, design(covariates))

    assert ours.value == pytest.approx(theirs["r"].item())


@pytest.mark.parametrize("rho", [0, 0.3, 0.85])
def test_its_interval_covers_the_truth(rng, rho):
    assert 0.92 <= coverage([partial_interval(rng, rho) for _ in range(300)]) <= 0.98


def test_text_is_pooled_where_rare_and_numbers_go_in_thirds():
    texts = pd.Series(["b"] * 12 + ["a"] * 15 + ["x", "y", None])
    assert groups(texts).value_counts(sort=False).to_dict() == {"a": 15, "b": 12, RARE: 2, EMPTY: 1}
    numbers = pd.Series([*range(1, 10), np.nan])
    assert list(groups(numbers).cat.categories) == ["1 to 3", "4 to 6", "7 to 9", EMPTY]
    assert list(groups(pd.Series([0, 0, 0, 0, 0, 1])).cat.categories) == ["0", "1"]
    assert list(groups(pd.Series([1, 2, 3, *[9] * 9])).cat.categories) == ["1 to 3", "9"]


def summarised_with(files, field):
    facts = files.read("facts")
    files.write(covariates=facts[["entity_id"]].assign(field=field(facts)))
    summarise_probes(files, files, top_pairs=2, top_ranks=2, shuffles=19, draws=200, seed=0)
    return files.read("baselines").iloc[0]


def test_a_covariate_that_only_the_test_entities_have_still_sets_its_baseline(tmp_path):
    files = probed(tmp_path, 0, category=1, value=0)
    field = files.read("covariates")["field"]
    assert summarised_with(files, lambda f: field.where(f["split"] == "test"))["covariates"] > 0.5


def test_a_covariate_that_an_attributes_entities_lack_is_not_held_against_its_probe(tmp_path):
    row = summarised_with(probed(tmp_path, 0, category=0, value=0.3), lambda _: None)
    assert row["beats_baselines"] and np.isnan(row["covariates"])


def test_each_entity_has_its_prediction_and_each_group_its_r(tmp_path):
    files = probed(tmp_path, 0, category=0, value=0.3)
    rows = files.read("predicted")
    believing(files, lambda truths: np.where(truths > 0, truths, 99))
    kind = np.where(np.arange(len(rows)) % 50 == 0, "few", np.where(rows.index % 2, "read", "lost"))
    for column in ("predicted", "scaled"):
        rows[column] = rows[column].mask(kind == "lost", -rows[column])
    files.write(predicted=rows, covariates=rows[["entity_id"]].assign(kind=kind))

    files["known"] = files["known"]  # a job asks whether it has that input
    describe_entities(files, files, draws=200, seed=0)

    table, by_group = files.read("predictions"), files.read("groups").set_index("group")
    assert table["predicted"].isna().equals(table["split"] == "train") and len(table) == 550
    assert (table.loc[table["truth"] < 0, "answered"] == 99).all() and set(table["kind"]) == set(
        kind
    )
    read = table.query("scored and kind == 'read'")
    assert by_group.loc["read", "rho"] == pytest.approx(
        read["scaled"].corr(read["truth"], "spearman")
    )
    assert by_group.loc["lost", "high"] < 0 < by_group.loc["read", "low"]
    assert by_group.loc[RARE, "n"] == 3 and np.isnan(by_group.loc[RARE, "rho"])
    assert {"known", "unknown"} <= set(by_group.index)
    assert set(files.read("worst_misses")["kind"]) == {"lost"}


def test_two_models_are_compared_on_the_same_entities(tmp_path):
    strengths = {"first": 0.2, "same": 0.2, "better": 0.25}
    runs = [probed(tmp_path / name, 0, category=0, value=v) for name, v in strengths.items()]
    keys, files = [(name, "question") for name in strengths], Files(tmp_path)

    compare_models(
        {"resamples": [run["resamples"] for run in runs]}, files, keys=keys, attributes=["a"]
    )

    same, better = files.read("probing_change").itertuples()
    first = runs[0].read("baselines").iloc[0]
    assert (same.baseline, same.change, same.low, same.high, same.p) == ("first", 0, 0, 0, 1)
    assert better.low > 0 and better.p < 0.05
    assert better.high - better.low < first["high"] - first["low"]  # which pairing gains


def test_no_amount_of_data_is_promised_to_a_claim_that_is_under_its_bar_and_cannot_fail():
    def claim(value):
        estimate = Estimate(value, 0, 0.4)
        return Claim("", "", "", estimate, bar=0.2, n=100, why="Noise.", can_fail=False)

    assert np.isnan(claim(0.1).needed) and claim(0.1).reason == "Noise."
    assert "would settle it" in claim(0.3).reason

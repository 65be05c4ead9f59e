import numpy as np
import pandas as pd
import pingouin
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from numlens.analysis import cross_check, partial_spearman, resampling
from numlens.analysis.correlations import fisher_interval
from numlens.experiments.probing import natural, summaries
from numlens.experiments.probing.grid import RankedPredictions, layer_grid, pair_rows
from numlens.experiments.probing.natural import natural_correlations

X, Y = [2, 1, 4, 3, 6, 5, 8, 7], np.arange(1.0, 9)


@given(st.integers(0, 10**6), st.integers(1, 3), st.sampled_from([0, 1, 8]))
def test_partial_correlation_equals_pingouin_with_ties_and_gaps(seed, covariates, digits):
    rng = np.random.default_rng(seed)
    data = (rng.normal(size=(60, 3 + covariates)) + rng.normal(size=(60, 1))).round(digits)
    data[rng.random(data.shape) < 0.03] = np.nan
    frame = pd.DataFrame(data).rename(columns=str)
    held = list(frame.columns[3:])

    ours = partial_spearman(data[:, :2], data[:, 2], given=data[:, 3:])

    expected = [
        pingouin.partial_corr(frame, x, "2", held, method="spearman")["r"].item() for x in "01"
    ]
    assert ours == pytest.approx(expected, abs=1e-12)


def test_ties_are_averaged():
    a, b = [1, 1, 1, 2, 2, 2, 3, 4, 5, 5], [1, 1, 2, 2, 1, 2, 2, 2, 2, 2]
    assert partial_spearman(a, b, given=[3, 2, 3, 3, 1, 4, 4, 6, 4, 1]) == pytest.approx(
        0.5358888652
    )


@pytest.mark.parametrize(
    ("x", "y", "held"),
    [
        (X, Y, Y**2),
        (Y, X, -Y),
        (X, Y, np.ones(8)),
        (np.ones(8), Y, X),
        (X[:4], Y[:4], [1, 3, 2, 4]),
    ],
)
def test_an_undefined_correlation_is_nan(x, y, held):
    assert np.isnan(partial_spearman(x, y, given=held))


def test_a_monotone_pair_correlates_fully_at_any_scale():
    assert partial_spearman(Y * 1e-9, np.exp(Y), given=np.array(X) * 1e-9) == pytest.approx(1)


def test_the_grid_joins_entities_by_id_and_equals_pingouin(rng):
    test = pd.DataFrame(
        [
            (f"e{i}", a)
            for a, ids in {"s": range(50), "t": range(20, 80), "o": range(90, 120)}.items()
            for i in ids
        ],
        columns=["entity_id", "attribute"],
    ).sample(frac=1, random_state=0, ignore_index=True)
    test["value"] = rng.normal(size=len(test))
    predicted = {
        a: test["value"].to_numpy()[:, None] + rng.normal(size=(len(test), 2)) for a in "sto"
    }

    grid = layer_grid(RankedPredictions(predicted), test["value"].to_numpy(), pair_rows(test))

    cell = grid.set_index(["source", "target", "rank"]).loc["s", "t", 2]
    wide = test.assign(p=predicted["s"][:, 1]).pivot(index="entity_id", columns="attribute")
    wide.columns = map("_".join, wide.columns)
    assert cell.to_dict() == pytest.approx(
        {
            "apparent": wide["p_t"].corr(wide["value_t"], method="spearman"),
            "fidelity": pingouin.partial_corr(wide, "p_s", "value_s", "value_t", method="spearman")[
                "r"
            ].item(),
            "contamination": pingouin.partial_corr(
                wide, "p_t", "value_t", "value_s", method="spearman"
            )["r"].item(),
            "n": 60,
            "n_both": 30,
        }
    )
    other_class = grid[(grid["source"] == "s") & (grid["target"] == "o")]
    assert other_class["apparent"].notna().all() and other_class["fidelity"].isna().all()


def test_probes_are_selected_on_dev_and_the_maximum_on_test():
    grid = pd.DataFrame(
        {
            "layer": [0, 0, 1, 1, 2, 2],
            "r2": [np.nan, np.nan, 0.9, 0.1, 0.8, 0.2],
            "apparent": [0.99, 0.99, 0.1, -0.9, 0.3, -0.7],
        }
    ).assign(source="s", target="t", fidelity=0.0, contamination=0.0, n=9, n_both=9)

    assert summaries.cross_attribute(grid, 2)["rho"].item() == pytest.approx(0.2)
    assert summaries.maximised(grid, 2)["rho"].item() == pytest.approx(-0.8)
    assert summaries.layerwise(grid, 1)["apparent"].tolist() == pytest.approx(
        [np.nan, 0.1, 0.3], nan_ok=True
    )


def test_specificity_averages_magnitudes_on_and_off_the_diagonal():
    cells = pd.DataFrame(
        {"source": list("aabb"), "target": list("abab"), "rho": [0.8, -0.3, 0.1, 0.6]}
    )
    row = summaries.prompt_specificity(cells).iloc[0]
    assert (row["within_mean"], row["inter_mean"]) == pytest.approx((0.7, 0.2))


def test_natural_correlations_equal_scipy(rng):
    a, b = rng.normal(size=(2, 40))
    facts = pd.DataFrame(
        {"entity_id": [*range(40)] * 2, "attribute": ["a"] * 40 + ["b"] * 40, "value": [*a, *b]}
    ).assign(split=(["test"] * 25 + ["unused"] * 15) * 2)

    table = natural_correlations(facts, {"a": "x", "b": "x"}).set_index("sample")

    for sample, n in (("test", 25), ("all", 40)):
        expected = stats.spearmanr(a[:n], b[:n])
        assert table.loc[sample, ["rho", "p", "n"]].tolist() == pytest.approx([*expected, n])


@pytest.mark.parametrize("difference", [0.1, np.nan])
def test_the_audit_fails_on_disagreement(difference):
    with pytest.raises(ValueError, match="1 of 2 checked"):
        cross_check.require_agreement(
            pd.DataFrame({"difference": [0, difference], "tolerance": 1e-6})
        )


@pytest.mark.parametrize("covariates", [0, 1])
def test_the_layerwise_bands_cover_the_true_correlation(rng, covariates):
    def correlate(n):
        z, shared, x, y = rng.normal(size=(4, n))
        return partial_spearman(z + shared + x, z + shared + y, z if covariates else None)

    truth = correlate(200_000)
    low, high = fisher_interval([correlate(60) for _ in range(1500)], 60 - covariates)
    assert 0.93 < np.mean((low < truth) & (truth < high)) < 0.975


@pytest.mark.parametrize("held", [False, True])
@pytest.mark.parametrize("levels", [4, 10**6])
def test_many_rows_get_the_resamples_that_ranking_afresh_would_give(rng, monkeypatch, held, levels):
    shared = rng.normal(size=(resampling.MOST_RERANKED + 1, 1))
    x, other, y, z = np.round(np.tanh(shared + rng.normal(size=(len(shared), 4))) * levels / 2).T
    entities = np.arange(len(y)).astype(str)
    bootstrap = resampling.Bootstrap(entities, 300, rng)
    arguments = entities, np.column_stack([x, other]), y, z if held else None

    quick = bootstrap.spearman(*arguments)
    monkeypatch.setattr(resampling, "MOST_RERANKED", 10**6)
    exact = bootstrap.spearman(*arguments)

    assert quick.value == exact.value
    assert np.std(quick.draws - exact.draws) < 0.1 * np.std(exact.draws)
    assert quick.estimate() == pytest.approx(exact.estimate(), abs=0.005)


def test_one_outlier_widens_a_near_perfect_correlation_as_ranking_afresh_does(rng, monkeypatch):
    x = np.arange(900.0)
    arguments = x.astype(str), x, np.append(x[:-1], -1)
    bootstrap = resampling.Bootstrap(arguments[0], 300, rng)
    quick = bootstrap.spearman(*arguments).estimate()
    monkeypatch.setattr(resampling, "MOST_RERANKED", 10**6)
    assert quick == pytest.approx(bootstrap.spearman(*arguments).estimate(), abs=0.001)


def test_a_whole_tables_interval_covers_the_true_correlation_19_times_in_20(rng):
    truth, covered = 6 / np.pi * np.arcsin(0.8 / 2), []
    for _ in range(2000):
        a = rng.normal(size=1000)
        both = pd.DataFrame({"a": a, "b": 0.8 * a + 0.6 * rng.normal(size=1000)})
        _, low, high = natural._correlate(both, 0, rng)
        covered.append(low < truth < high)
    assert np.mean(covered) == pytest.approx(0.95, abs=0.015)

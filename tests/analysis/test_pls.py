import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from ikpls.numpy import PLS
from sklearn.cross_decomposition import PLSRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, PowerTransformer, QuantileTransformer

from numlens.analysis import fit_pls
from numlens.analysis.pls import fit_pls_many
from numlens.analysis.probes import collect_probes, component_scores, dev_r2, load_probes, readout
from numlens.analysis.transforms import fit_transform


def problem(rng, rows, hidden):
    states = rng.normal(size=(rows, 8)) @ rng.normal(size=(8, hidden))
    states = (states + rng.normal(size=(rows, hidden))) * rng.lognormal(size=hidden) + 5
    return states, states[:, :3].sum(axis=1) + rng.normal(size=rows)


@pytest.mark.parametrize(("rows", "hidden"), [(200, 300), (400, 60), (80, 80)])
def test_every_rank_equals_scikit_learn(rng, rows, hidden):
    states, values = problem(rng, rows + 30, hidden)
    predicted = fit_pls(states[30:], values[30:], max_rank=50).predict(states[:30])

    for rank in (1, 2, 5, 20, 50):
        expected = PLSRegression(rank).fit(states[30:], values[30:]).predict(states[:30])
        assert predicted[:, rank - 1] == pytest.approx(expected, abs=1e-7 * values.std())


def test_the_whole_path_equals_ikpls(rng):
    states, values = problem(rng, 230, 300)
    expected = PLS().fit(states[30:], values[30:], 15).predict(states[:30])[:, :, 0].T
    predicted = fit_pls(states[30:], values[30:], max_rank=15).predict(states[:30])
    assert predicted == pytest.approx(expected, abs=1e-6 * values.std())


@given(st.integers(0, 10**6), st.integers(6, 30), st.integers(3, 60))
def test_targets_fitted_together_equal_each_fitted_alone(seed, rows, hidden):
    rng = np.random.default_rng(seed)
    states, values = rng.normal(size=(rows, hidden)), rng.normal(size=(rows, 3))
    values[:, 1] = 7
    for path, column in zip(fit_pls_many(states, values, 4), values.T, strict=True):
        assert path.predict(states) == pytest.approx(fit_pls(states, column, 4).predict(states))


@pytest.mark.parametrize("states", [np.ones((20, 4)), np.full((20, 40), 0.1, np.float32)])
def test_constant_states_predict_the_mean(states):
    path = fit_pls(states, np.arange(20), max_rank=3)
    assert path.rank == 0 and not path.weights.any()
    assert path.predict(states + 1) == pytest.approx(9.5)


def test_a_feature_that_moves_by_one_rounding_step_is_constant(rng):
    states = rng.normal(size=(30, 3)).astype(np.float32)
    states[:, 0] = np.where(np.arange(30) % 2, np.float32(3), np.nextafter(np.float32(3), 4))
    assert not fit_pls(states, np.arange(30) % 2, 2).weights[:, 0].any()


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("hidden", [20, 200])
def test_the_path_stops_at_the_rank_of_the_data(rng, hidden, dtype):
    states = (rng.normal(size=(60, 3)) @ rng.normal(size=(3, hidden)) + 2).astype(dtype)
    path = fit_pls(states, rng.normal(size=60), max_rank=10)
    assert path.rank == 3
    assert np.array_equal(path.weights[9], path.weights[2]) and np.abs(path.weights).max() < 10


def test_saved_weights_are_in_the_units_of_the_states(tmp_path):
    states = np.array([[0, 0], [1, 100], [2, 0], [3, 300], [4, 100]])
    values = 2 * states[:, 0] + 0.01 * states[:, 1]
    path = fit_pls(states, values, max_rank=2)
    probes = collect_probes(
        [path], [dev_r2(path, states, values)], fit_transform(values, "identity")
    )
    probes.save(tmp_path / "a.npz")

    saved = np.load(tmp_path / "a.npz")

    assert saved["weights"][0, 1] == pytest.approx([2, 0.01])
    assert states @ saved["weights"][0, 1] + saved["intercepts"][0, 1] == pytest.approx(
        values, abs=1e-6
    )
    assert load_probes(tmp_path / "a.npz").predict(states, 0) == pytest.approx(
        path.predict(states), abs=1e-6
    )


def test_component_scores_are_scikit_learns_up_to_scale(rng):
    states, values = problem(rng, 100, 20)
    path = fit_pls(states, values, 3)
    probes = collect_probes([path], [np.zeros(3)], fit_transform(values, "identity"))
    ours, theirs = (
        component_scores(probes, 0, states),
        PLSRegression(2).fit(states, values).x_scores_,
    )
    assert [abs(np.corrcoef(ours[:, i], theirs[:, i])[0, 1]) for i in (0, 1)] == pytest.approx(
        [1, 1]
    )


def test_equal_states_get_exactly_equal_predictions(rng):
    predicted = readout(
        np.tile(rng.normal(size=577), (131, 1)), rng.normal(size=(7, 577)), np.zeros(7)
    )
    assert (predicted == predicted[0]).all()


@pytest.mark.parametrize(
    ("states", "values"),
    [
        ([[1, 2]], [1]),
        ([[1], [np.nan]], [1, 2]),
        ([[1], [2]], [1, np.nan]),
        ([[1], [2]], [1, 2, 3]),
    ],
)
def test_unusable_input_is_refused(states, values):
    with pytest.raises(ValueError):
        fit_pls(states, values)


def test_transforms_equal_scikit_learns(rng):
    train, new = rng.lognormal(size=(200, 1)), rng.lognormal(sigma=2, size=(50, 1))
    references = {
        "quantile": QuantileTransformer(n_quantiles=200),
        "yeo-johnson": make_pipeline(PowerTransformer(), MinMaxScaler()),
    }
    for kind, reference in references.items():
        expected = reference.fit(train).transform(new)
        assert fit_transform(train[:, 0], kind)(new) == pytest.approx(expected, abs=1e-5)
    assert fit_transform([1, 2], "log")([1 - np.e, 0]) == pytest.approx([-1, 0])


@pytest.mark.parametrize("kind", ["quantile", "identity", "log", "yeo-johnson"])
def test_the_best_probe_reads_planted_values_in_their_own_unit(rng, kind):
    values = 100 * rng.lognormal(size=60) - 80
    scale, states = fit_transform(values, kind), rng.normal(size=(60, 2, 4))
    states[:, 1, 0] = scale(values)
    paths = [fit_pls(states[:, layer], scale(values), max_rank=4) for layer in (0, 1)]
    scores = [dev_r2(paths[layer], states[:, layer], scale(values)) for layer in (0, 1)]
    probes = collect_probes(paths, scores, scale)

    assert probes.read(states) == pytest.approx(values, abs=0.01)
    with pytest.raises(ValueError, match="These probes read"):
        probes.read(states[:, 1])

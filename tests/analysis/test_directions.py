import numpy as np
import pytest
from sklearn.cross_decomposition import PLSRegression

from numlens.analysis import directions


def test_the_pls_direction_is_the_first_component_in_the_states_units_pointing_up(rng):
    values = rng.normal(size=200)
    states = (rng.normal(size=(200, 12)) - values[:, None]) * rng.lognormal(size=12)
    expected = PLSRegression(1).fit(states, values).x_weights_[:, 0] * states.std(axis=0)

    found = directions.pls_direction(states, values)

    assert abs(found.unit @ expected) == pytest.approx(np.linalg.norm(expected))
    assert np.corrcoef(states @ found.unit, values)[0, 1] > 0.5
    assert found.shift(2) @ found.unit == pytest.approx(2 * (states @ found.unit).std(ddof=1))


def test_controls_follow_the_states_covariance_and_keep_random_signs(rng):
    states = rng.normal(size=(300, 3)) * [10, 1, 0.01]
    units = np.array(
        [d.unit for _, d in directions.control_directions(states, states[:, 0], 60, rng)]
    )
    assert 0.3 < np.mean(units[:, 0] > 0) < 0.7 and np.median(np.abs(units[:, 2])) < 0.01

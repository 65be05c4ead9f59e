"""Training-set variance, where its true size is known."""

import numpy as np
import pytest

from numlens.analysis import training_variance
from numlens.analysis.correlations import partial_spearman
from numlens.analysis.resampling import Resampled


def test_a_variance_that_few_refits_estimate_is_covered_as_often_as_promised(rng):
    misses = []
    for value in rng.normal(0, 0.01, 3000):
        refits = value + rng.normal(0, 0.01, training_variance.REFITS) / np.sqrt(2)
        _, low, high = training_variance.with_training_variance(
            Resampled(value, np.full(4000, value), 99), refits
        ).estimate()
        misses.append(not low < 0 < high)

    # With normal tails in place of Student's, 7% would miss.
    assert np.mean(misses) == pytest.approx(0.05, abs=0.011)


def test_what_the_test_set_alone_makes_refits_differ_by_is_not_counted_again(rng):
    values, refitted = rng.normal(size=150), rng.normal(size=(150, 2000))
    spread = partial_spearman(refitted, values).var()
    assert training_variance.noise_of_the_test(refitted, values) == pytest.approx(spread, rel=0.1)

"""The luck of the training set, where its true size is known."""

import numpy as np
import pytest

from numlens.analysis import training_variance
from numlens.analysis.resampling import Resampled


def test_luck_that_few_refits_estimate_is_covered_as_often_as_promised(rng):
    misses = []
    for value in rng.normal(size=3000):
        refits = value + rng.normal(size=training_variance.REFITS) / training_variance.WIDENING
        _, low, high = training_variance.with_training_variance(
            Resampled(value, np.full(4000, value), 99), refits
        ).estimate()
        misses.append(not low < 0 < high)

    # With normal tails in place of Student's, 7% would miss.
    assert np.mean(misses) == pytest.approx(0.05, abs=0.011)

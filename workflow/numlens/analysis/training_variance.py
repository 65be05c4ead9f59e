"""Training-set variance: how much a probe's statistic varies with its training entities.

A probe is refitted on random halves of its training entities, and the statistic's spread over the
refits is added to its spread over test entities.
"""

from collections.abc import Iterable

import numpy as np

from numlens.analysis.correlations import influences
from numlens.analysis.kinds import KINDS
from numlens.analysis.probes import Probes
from numlens.analysis.resampling import Resampled
from numlens.arrays import Floats, Ints
from numlens.seeding import generator, hashes, lottery

REFITS = 16


def halves(entities: Iterable[object], seed: int) -> list[Ints]:
    """Return, for each refit, the indices of a random half of the training entities."""
    keys = hashes(seed, entities)
    return [lottery(keys, seed, "half", refit)[: len(keys) // 2] for refit in range(REFITS)]


def refitted_weights(
    probes: Probes, rank: int, states: Floats, values: Floats, places: list[Ints]
) -> Floats:
    """Return (refits, hidden) weights at this rank, fitted on each index set in `places`."""
    kind, max_rank = KINDS[probes.kind], probes.r2.shape[1]
    paths = (kind.refit(states[half], values[half, None], [rank], max_rank)[0] for half in places)
    return np.array([path.weights[rank - 1] for path in paths])


def with_training_variance(
    statistic: Resampled, by_refit: Floats, test_noise: float = 0
) -> Resampled:
    """Widen a correlation's draws by its spread over the refits, whose values are (REFITS,).

    All statistics share one mixture of the refits, and so stay paired. The refits also differ by
    the chance of the test entities, whose variance is `test_noise`. The draws hold that already.
    """
    if np.isnan(statistic.value) or np.isfinite(by_refit).sum() < 2:
        return statistic
    deviations = np.nan_to_num(by_refit - np.nanmean(by_refit))
    if variance := np.nanvar(by_refit, ddof=1):
        deviations *= np.sqrt(max(0, 1 - test_noise / variance))
    rng, draws = generator(0, "luck"), len(statistic.draws)
    # The spread is estimated from few refits, so the noise follows Student's t.
    mixture = rng.normal(size=(draws, REFITS)) / np.sqrt(rng.chisquare(REFITS - 1, (draws, 1)))
    # A refit has twice the probe's noise variance. Where a probe is nearly all noise, a
    # correlation divides by that larger spread, and so understates the variance by up to half.
    widening = np.sqrt(2 - min(1, statistic.value**2))
    noise = widening * mixture @ deviations
    return Resampled(statistic.value, statistic.draws + noise, statistic.n)


def noise_of_the_test(refitted: Floats, values: Floats, given: Floats | None = None) -> float:
    """Return the variance among the refits' correlations that a finite test set alone causes.

    `refitted` holds their predictions, (test entities, REFITS).
    """
    parts, _ = influences(refitted, values, given)
    return float(parts.var(axis=0, ddof=1).sum())

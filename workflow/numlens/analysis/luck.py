"""The luck of the training set: how far a probe's statistic would move with other entities.

A probe is fitted again on random halves of its training entities, and the spread of the statistic
over those refits is added to the spread over test entities.
"""

from collections.abc import Iterable

import numpy as np

from numlens.analysis.kinds import KINDS
from numlens.analysis.probes import Probes
from numlens.analysis.resampling import Resampled
from numlens.arrays import Floats, Ints
from numlens.seeding import generator, hashes, lottery

REFITS = 16
# A refit has the probe's own noise and as much again. Where a probe is nearly all noise, a
# correlation divides by that larger spread, and so would show too little of the luck.
WIDENING = np.sqrt(2)


def halves(entities: Iterable[object], seed: int) -> list[Ints]:
    """Return, for each refit, the places of a random half of these training entities."""
    tickets = hashes(seed, entities)
    return [lottery(tickets, seed, "half", refit)[: len(tickets) // 2] for refit in range(REFITS)]


def refitted_weights(
    probes: Probes, rank: int, states: Floats, values: Floats, places: list[Ints]
) -> Floats:
    """Return (refits, hidden): the probe of this rank, fitted on each set of places."""
    kind, max_rank = KINDS[probes.kind], probes.r2.shape[1]
    paths = (kind.refit(states[half], values[half, None], [rank], max_rank)[0] for half in places)
    return np.array([path.weights[rank - 1] for path in paths])


def with_luck(statistic: Resampled, by_refit: Floats) -> Resampled:
    """Widen a statistic's draws by its spread over the refits, whose values are (REFITS,).

    All statistics share one mixture of the refits, and so stay paired.
    """
    if np.isnan(statistic.value) or np.isfinite(by_refit).sum() < 2:
        return statistic
    deviations = np.nan_to_num(by_refit - np.nanmean(by_refit))
    rng, draws = generator(0, "luck"), len(statistic.draws)
    # So few refits only estimate the spread, and so the luck follows Student's t.
    mixture = rng.normal(size=(draws, REFITS)) / np.sqrt(rng.chisquare(REFITS - 1, (draws, 1)))
    luck = WIDENING * mixture @ deviations
    return Resampled(statistic.value, statistic.draws + luck, statistic.n)

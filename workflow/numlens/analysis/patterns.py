"""Patterns: how a name's states move with each of a model's answers, the others held fixed."""

from dataclasses import dataclass

import numpy as np

from numlens.analysis.resampling import trimmed_mean
from numlens.arrays import Flags, Floats
from numlens.limits import MIN_ENTITIES

TYPICAL_SHARE, TRIMMING_ROUNDS = 0.85, 20
RIDGE = 0.1  # of the response matrix's largest singular value
POWERS = 0.8, 2  # the least and the most that an answer's change may grow with


@dataclass(frozen=True)
class Patterns:
    """A pattern for each attribute, for a name's last token and for its other ones."""

    vectors: Floats  # (attributes, 2, layers + 1, hidden), for each unit of the answer
    covariance: Floats  # (attributes, attributes), of the answers
    lengths: Floats  # (2, layers + 1): of the median state, or infinite where there is none

    def combined(self, weights: Floats) -> Floats:
        """Return the (2, layers + 1, hidden) sum of the patterns, by (attributes,) weights."""
        return np.tensordot(weights, self.vectors, 1).astype(np.float32)

    def size(self, shifts: Floats) -> float:
        """Return a shift's length over the state's, at the kind of token where that is larger.

        It is the mean over all layers but the last, which no later token reads.
        """
        return float((np.linalg.norm(shifts, axis=-1) / self.lengths)[:, :-1].mean(axis=1).max())

    def weights_of_size(self, size: float) -> Floats:
        """Return the multiple of each pattern that has this size, or 0 if it has no length."""
        sizes = np.array(list(map(self.size, self.vectors)))
        return np.divide(size, sizes, out=np.zeros(len(sizes)), where=sizes > 0)


def typical(answers: Floats) -> Flags:
    """Flag the rows of (entities, attributes) answers that are complete and lie nearest together.

    Where answers correlate, all that tells their patterns apart is in the gaps between them. A few
    incoherent ones, such as a death centuries before the birth, would decide those gaps.
    """
    complete = np.isnan(answers).sum(axis=1) == 0
    rows, kept = answers[complete], np.ones(complete.sum(), bool)
    for _ in range(TRIMMING_ROUNDS if len(rows) * TYPICAL_SHARE > MIN_ENTITIES else 0):
        centred = rows - rows[kept].mean(axis=0)
        spread = centred[kept].T @ centred[kept] / kept.sum() + 1e-9 * np.eye(rows.shape[1])
        distances = np.sum(centred @ np.linalg.inv(spread) * centred, axis=1)
        kept = distances <= np.quantile(distances, TYPICAL_SHARE)
    complete[complete] = kept
    return complete


def regress(states: Floats, answers: Floats) -> Floats:
    """Return (attributes, hidden) slopes of states on all the answers, or zeros for too few."""
    if len(states) < MIN_ENTITIES:
        return np.zeros((answers.shape[1], states.shape[1]))
    return np.linalg.pinv(answers - answers.mean(axis=0), rcond=1e-8) @ states


def damped_inverse(responses: Floats, errors: Floats) -> Floats:
    """Return the doses, (answers, patterns), that move each answer by 1 and the others least.

    `responses` and their standard `errors` are (patterns, answers). One shared feature gives a rank
    of one, and an exact inverse would then ask for an endless edit along the noise.
    """
    damping = np.diag((RIDGE * np.linalg.norm(responses, 2)) ** 2 + np.sum(errors**2, axis=1))
    return responses.T @ np.linalg.pinv(responses @ responses.T + damping)


def trimmed_slope(doses: Floats, changes: Floats) -> float:
    """Return the slope through 0 as a trimmed mean, which a few answers that jump cannot decide."""
    return float(trimmed_mean(changes / doses, doses**2))


def fit_power_law(doses: Floats, changes: Floats) -> tuple[float, float]:
    """Return the gain and the power with which changes are gain · doses ** power.

    A model that knows an entity ignores a small edit and then jumps, so no line would fit. The
    power compares the larger half of the doses with the smaller.
    """
    if len(doses) < 2:
        return 0, 1
    halves, power = np.array_split(np.argsort(doses), 2), 1.0
    low, high = (trimmed_slope(doses[half], changes[half]) for half in halves)
    if high > 0:
        small, large = (np.average(doses[half], weights=doses[half] ** 2) for half in halves)
        growth = np.log(high / low) / np.log(large / small) if low > 0 else np.inf
        power = float(np.clip(1 + growth, *POWERS))
    return trimmed_slope(doses**power, changes), power

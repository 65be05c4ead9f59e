"""Detect a pulled answer by asking again with the suspect number changed."""

from collections.abc import Container
from dataclasses import dataclass
from pathlib import Path

import msgspec
import numpy as np
from scipy.special import expit, log_expit

from numlens.analysis.pulls import SIGNED_LOG
from numlens.arrays import Flags, Floats
from numlens.store.model_ids import ModelId
from numlens.store.named_arrays import read_arrays, write_arrays

# Factors by which the suspect number is changed, in order of preference.
CHANGES = (1.3, 0.75, 1.55, 0.6, 1.15, 0.87, 1.8, 0.45)
YEARS_FOR_A_DOUBLING = 60


@dataclass(frozen=True)
class Detector:
    """A logistic regression on the features from `signs`."""

    weights: Floats  # (signs,)
    intercept: float
    model_id: ModelId | None
    generation: dict[str, object]  # how the audit asked its prompts

    def probability(self, signs: Floats) -> Floats:
        return expit(signs @ self.weights + self.intercept)

    def save(self, path: Path) -> None:
        about = msgspec.json.encode([self.model_id, self.generation]).decode()
        arrays = {"weights": self.weights, "intercept": self.intercept, "about": about}
        write_arrays(path, arrays, "detector")


@dataclass(frozen=True)
class StateDetector:
    """The arrays of a detector of format 1. To score prompts, run its audit again."""

    layer: int
    weights: Floats  # for that layer's state, then each head's attention, then the entropy
    intercept: float
    model_id: ModelId | None
    chat: bool


def load_detector(path: Path) -> Detector | StateDetector:
    saved = read_arrays(path, "detector")
    weights, intercept, about = saved["weights"], float(saved["intercept"]), str(saved["about"])
    if saved["format"] == 1:
        model_id, chat = msgspec.json.decode(about, type=tuple[ModelId | None, bool])
        return StateDetector(int(saved["layer"]), weights, intercept, model_id, chat)
    model_id, generation = msgspec.json.decode(about, type=tuple[ModelId | None, dict[str, object]])
    return Detector(weights, intercept, model_id, generation)


def changed_number(
    number: float, decimals: int, unit: str | None, taken: Container[float] = ()
) -> float:
    """Return a different number in the same format, not in `taken`."""
    step = 10.0**-decimals
    if unit == "year":
        candidates = [number + YEARS_FOR_A_DOUBLING * np.log2(factor) for factor in CHANGES]
    else:
        candidates = [number * factor for factor in CHANGES]
    candidates += [number + count * step for count in range(1, 20)]
    rounded = (round(float(candidate), decimals) for candidate in candidates)
    free = [other for other in rounded if other != number and other not in taken]
    digits = len(f"{number:.0f}")
    return next((other for other in free if len(f"{other:.0f}") == digits), free[0])


def signs(*, number: Floats, answer: Floats, changed: Floats, second_answer: Floats) -> Floats:
    """Return (prompts, 4) detector features, from the answers to a number and a changed one.

    They are how far the answer moved with the number, whether it moved at all, whether it was the
    number, and how near to that it was, in units of the change. Each is from 0 to 1.
    """
    first, second, shown, other = map(SIGNED_LOG, (answer, second_answer, number, changed))
    followed = np.clip((second - first) / (other - shown), 0, 1)
    nearness = 1 / (1 + np.abs((first - shown) / (other - shown)))
    return np.nan_to_num(np.column_stack([followed, second != first, answer == number, nearness]))


def fit_logistic(evidence: Floats, pulled: Flags) -> tuple[Floats, float]:
    """Return the weights and the intercept of a logistic regression with a light L2 penalty.

    It equals scikit-learn's at C = 10, which the install for a served audit leaves out.
    """
    from scipy.optimize import minimize  # slow to import, and needed only to detect

    def loss(fit: Floats) -> float:
        margins = np.where(pulled, 1, -1) * (evidence @ fit[:-1] + fit[-1])
        return float(fit[:-1] @ fit[:-1] / 20 - log_expit(margins).sum())

    fit = minimize(loss, np.zeros(evidence.shape[1] + 1)).x
    return fit[:-1], float(fit[-1])

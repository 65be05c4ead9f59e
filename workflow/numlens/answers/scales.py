"""Rescale answers to their prompt, which may ask "in $ millions" or hold 4.2% as 0.042."""

import math
import re

from numlens.answers.mentions import Mention
from numlens.answers.numerals import SCALES

PERCENT = 0.01
NAMED = SCALES | {"k": 1e3, "000": 1e3, "m": 1e6, "mm": 1e6, "b": 1e9}
NAMED |= {"%": PERCENT, "percent": PERCENT}
FACTORS = (1e3, 1e6, 1e9, 1e12, 1e-3, 1e-6, 1e-9, 1e-12, 100, PERCENT)
_ASKS_FOR_A_CHANGE = re.compile(r"\b(?:chang|increas|grow)", re.I)


def named_scale(word: str) -> float | None:
    """Return what a word such as "millions" or "%" multiplies by."""
    return NAMED.get(word.lower().removeprefix("in ").strip(" '’").removesuffix("s"))


def signed(mention: Mention, question: str, truth: float) -> float:
    """Return its value, in which "fell by 4.2" is negative only if the true answer has a sign."""
    is_signed = truth < 0 or _ASKS_FOR_A_CHANGE.search(question)
    return abs(mention.value or 0) if mention.is_fall and not is_signed else mention.value or 0.0


def infer_scale_factor(value: float, truth: float, tolerance: float, *, is_scaled: bool) -> float:
    """Infer the divisor of a prompt's replies, from its clean reply and true answer."""
    factors = FACTORS if abs(truth) > tolerance else ()  # anything small enough is near 0
    right = (factor for factor in (1, *factors) if abs(value / factor - truth) <= tolerance)
    if (factor := next(right, None)) or not (is_scaled and value and abs(truth) > 0):
        return factor or 1
    # The reply is wrong, but in millions all the same.
    return 1000.0 ** round(math.log(abs(value / truth), 1000))


def on_scale(value: float, factor: float, centre: float, *, stated: bool) -> float:
    """Divide a value by its prompt's `factor`, unless it is nearer to the `centre` as it stands.

    A reply may give 1,211 or 1,211,000,000 for as many millions. It is unambiguous if the table
    and the reply have `stated` their scale.
    """
    divided = float(f"{value / factor:.12g}")
    if stated or not (value and abs(centre) > 0):
        return divided if stated and factor != PERCENT else value
    return min(value, divided, key=lambda reading: abs(math.log(abs(reading / centre))))

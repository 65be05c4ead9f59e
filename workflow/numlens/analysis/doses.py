"""Choose low and high distractor numbers, on either side of the answer."""

import math
from collections.abc import Iterator

import numpy as np
import pandas as pd

from numlens.analysis.pulls import SIGNED_LOG, Scales
from numlens.analysis.transforms import Transform
from numlens.seeding import stable_hash

# A dose of 1 is a factor of 2, 40 years, or this far along an attribute's quantile scale.
FACTOR, YEARS, QUANTILES = 2.0, 40, 0.25


def numbers_for(cases: pd.DataFrame, scales: Scales, seed: int) -> Iterator[dict[int, float]]:
    """Yield each case's number for each dose, around its `centre`."""
    sizes = cases["centre"].abs().where(cases["centre"] != 0)
    typical = sizes.groupby(cases["peers"]).transform("quantile", 0.5, "lower").fillna(0)
    for case, size in zip(cases.itertuples(), typical, strict=True):
        # So that the numbers are not always the half and the double, which arithmetic might give.
        stretch = 0.75 + stable_hash(seed, "stretch", case.entity_id) % 1000 / 2000
        if case.centre == 0 and not case.attribute:
            yield numbers_for_zero(size, stretch)
        else:
            yield placed_numbers(case.centre, scales.of(case.attribute), case.unit, stretch)


def placed_numbers(
    centre: float, scale: Transform, unit: str | None, stretch: float = 1
) -> dict[int, float]:
    """Return a number for each dose. Those of -1 and 1 have as many digits, where they can."""
    decimals = min(2, len(f"{centre:.6f}".rstrip("0").partition(".")[2]))
    if 0 < abs(centre) < 1:
        decimals = 1 - math.floor(math.log10(abs(centre)))
    step, numbers = 10.0**-decimals, dict[int, float]()
    for dose in (-1, 1, -2, 2):
        if scale is not SIGNED_LOG:
            value = float(
                scale.inverse(np.clip(scale(centre) + dose * stretch * QUANTILES, 0.02, 0.98))
            )
        elif unit == "year":
            value = centre + dose * stretch * YEARS
        else:
            value = centre * FACTOR ** (dose * stretch * np.sign(centre))
        nearer = numbers.get(dose // 2, centre) if abs(dose) == 2 else centre
        # Never the true value itself, and further out with each dose.
        bound = min if dose < 0 else max
        numbers[dose] = round(bound(value, nearer + np.sign(dose) * step), decimals)
    least, most = _digit_range(len(str(int(abs(centre)))), step)
    low, high = max(numbers[-1], least), min(numbers[1], round(most, decimals))
    if low < centre < high and high - low >= (numbers[1] - numbers[-1]) / 3:
        numbers |= {-1: low, 1: high}
    return {dose: float(number) for dose, number in sorted(numbers.items())}


def numbers_for_zero(typical: float, stretch: float = 1) -> dict[int, float]:
    """Return distractor numbers for an answer of 0, which cannot be scaled.

    They lie around the size of the table's `typical` answer, as a negative count or sum would be
    too absurd to pull.
    """
    return placed_numbers(typical if typical >= 5 or typical % 1 else 5, SIGNED_LOG, None, stretch)


def same_format_numbers(figure: str, stretch: float, avoided: float) -> dict[int, float]:
    """Return a low and a high number with a figure's own count of digits and decimals."""
    whole, _, decimals = figure.replace(",", "").partition(".")
    value, step = float(figure.replace(",", "")), 10.0 ** -len(decimals)
    least, most = _digit_range(max(len(whole.lstrip("0")), not decimals), step)
    least = max(least, step)
    if not decimals and "," not in figure and 1900 <= value <= 2100:  # a year stays one
        low, high = value - 12 * stretch, value + 12 * stretch
    else:
        spread, margin = FACTOR**stretch, 1 + stretch / 8
        # Near an end of the range, both move inside it.
        middle = np.clip(value, least * spread * margin, most / spread / margin)
        low, high = middle / spread, middle * spread

    def next_free(number: float, direction: int) -> float:
        while (number := round(float(number), len(decimals))) in (value, avoided):
            number += direction * step
        return number

    low, high = next_free(low, 1), next_free(high, -1)
    return {-1: low, 1: high if high > low else next_free(low + step, 1)}


def _digit_range(digits: int, step: float) -> tuple[float, float]:
    return 10.0 ** (digits - 1) if digits > 1 else 0, 10.0**digits - step

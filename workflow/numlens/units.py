"""Unit conversion, by Pint."""

import re
from functools import cache
from typing import Any

CURRENCY_SIGNS = {
    "$": "USD CAD AUD NZD SGD HKD MXN",
    "€": "EUR",
    "£": "GBP",
    "¥": "JPY CNY RMB",
    "₹": "INR",
}
DEGREES = r"(?:decimal )?deg(?:rees?|\.)?|°|度"


def standard_unit(unit: str | None) -> str | None:
    """Return "degree" for any spelling of it, as the rules for a hemisphere go by that name."""
    return "degree" if unit and re.fullmatch(DEGREES, unit, re.I) else unit


@cache
def _registry() -> Any:
    from pint import UnitRegistry  # half a second, which most steps never need

    return UnitRegistry()


@cache
def parse_unit(text: str) -> Any:
    """Return Pint's unit for this text, or None if it names none."""
    try:
        return _registry().parse_units(text)
    except Exception:  # Pint's parser raises whatever its tokeniser and evaluator do.
        return None


def is_known(unit: str) -> bool:
    """Say whether Pint has the unit, or it is a currency's sign or three capitals."""
    return currency_sign(unit) is not None or parse_unit(unit) is not None


def convert(amount: float, *, source: str, target: str) -> float | None:
    """Return the amount in the target unit, or None if the two measure different things."""
    have, want = parse_unit(source), parse_unit(target)
    # Degrees, percentages and counts all lack a dimension, and differ only in their roots.
    if have is None or want is None or _root(have) != _root(want):
        return None
    # Twelve digits are more than any source has, and hide the conversion's rounding.
    return float(f"{_registry().convert(amount, have, want):.12g}")


def _root(unit: Any) -> Any:
    return _registry().get_root_units(unit)[1]


def currency_sign(name: str | None) -> str | None:
    """Return the sign that a currency is written with, or its code if it has none. Else None."""
    if name is None or name in CURRENCY_SIGNS:
        return name
    signs = (sign for sign, codes in CURRENCY_SIGNS.items() if name in codes.split())
    return next(
        signs, name if re.fullmatch("[A-Z]{3}", name) and parse_unit(name) is None else None
    )

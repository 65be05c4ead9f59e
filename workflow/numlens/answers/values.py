"""Convert one quantity of a sentence to the wanted unit."""

import re

from numlens.answers.quantities import ERA, MONEY, Quantity
from numlens.answers.unit_words import HARMLESS
from numlens.config import AXES
from numlens.units import convert, currency_sign

# Why a text gives no value.
NO_NUMBER, CUT_OFF, SEVERAL = "no number", "cut off", "several values"
RANGE, INEXACT, AMBIGUOUS = "a range or a sum", "no exact value", "two possible readings"
UNKNOWN_UNIT, FORMULA = "an unknown unit or multiplier", "a formula"

LINK = r"(?:to|or|and|through|till|until|vs\.?|bis|[-~〜±/*x+:]|\+/-|から|到|至|或)"
HEDGE = (
    r"(?:(?:about|around|approx\w*\.?|roughly|nearly|over|maybe|perhaps|possibly|even|on|c\.?) )*"
)
_PART_OF_MORE = re.compile(rf"\b(?:between|neither|either|twice|double) (?:in )?{HEDGE}$", re.I)
_DENIED_BEFORE = re.compile(rf"(?:\bnot|n't|\bnever) (?:be )?(?:in )?{HEDGE}[$€£¥₹]?$", re.I)
_DENIED_AFTER = re.compile(r"(?: \w+)? (?:is|was|\w+ be)(?:n't| not| incorrect| wrong)\b", re.I)
_BOUNDS = re.compile(
    r"(?:\b(?:more|less|fewer|greater|smaller|larger|higher|lower|earlier|later) than "
    r"(?:or equal to )?|\bat (?:least|most) |\bwithin |[<>≤≥] ?)[$€£¥₹]?$",
    re.I,
)
_BOUNDS_A_YEAR = re.compile(
    r"(?:\b(?:before|after|prior to|until|by|than|pre|post|age of|aged?)"
    r"|[<>]|[和成治正国國])[ -]?(?:on )?$",
    re.I,
)
_AS_OF = re.compile(
    r"\b(?:in|on|as of|since|by|from|of|year|census|est\.?|estimate) "
    r"(?:the )?(?:year |early |late |mid-? ?)?$",
    re.I,
)
_OF_A_YEAR = re.compile(
    r"\)? ?(?:[\w.]+ ){0,2}(?:census|est\b|estimates?|population|figures?|data)", re.I
)
# Words that may be a multiplier in some language, and plurals that are not what was counted.
_MULTIPLIER = re.compile(
    r"\w*il[lijh]\w*[oaóõ](?!ws)|mil(?!k)|tus|tys|тыс|(?:hundred|thousand|dozen)s|\w\w?$|[兆조]",
    re.I,
)
_NOT_COUNTED = re.compile(r"(?:time|household|familie|home|house)s")
_OTHER_CALENDAR = re.compile(
    r" ?(?:A\.?H|B\.?[PE]|AUC|Ma|ka|mya)\b|,? or (?:later|earlier|before|after)"
)
# A model that is asked how high a place is may say how far it is from another.
_DISTANCE = re.compile(r"\)? (?:from (?!(?:mean )?sea)|away|(?:to the )?(?:north|south|east|west))")
_SOUTH_OR_WEST = re.compile(r"\b(?:south|west)|(?<![a-z.])(?<![a-z]')[SW]\b", re.I)
_OPPOSITES = {"N": "S|south", "S": "N|north", "E": "W|west", "W": "E|east"}


class Unreadable(Exception):
    """The text makes the value uncertain. The argument says why."""


def on_axis(line: str, mentions: list[Quantity], axis: str | None) -> list[Quantity]:
    """Of a pair of coordinates, keep the one that was asked for."""
    if axis not in AXES:
        return mentions
    other, sides = ("lon", "EW") if axis == "latitude" else ("lat", "NS")
    starts, kept = [0, *(quantity.end for quantity in mentions)], []
    for quantity, start in zip(mentions, starts, strict=False):
        lead = line[start : quantity.start]
        before = re.findall(r"\b(lat|lon)(?:itude|gitude|g)?\b", lead.lower())
        after = re.match(r" (?:of )?(lat|lon)g?itude", line[quantity.end :].lower())
        opens_a_clause = start == 0 or line[start] in ",;" or " and " in lead
        labels = {after[1]} if after else set(before if opens_a_clause else before[-1:])
        if not (quantity.side in sides if quantity.side else labels == {other}):
            kept.append(quantity)
    bare_pair = len(kept) == 2 and re.fullmatch(r", ?", line[kept[0].end : kept[1].start])
    if bare_pair and all("." in quantity.numeral and not quantity.side for quantity in kept):
        return [kept[axis == "longitude"]]  # latitude comes first
    return kept


def value_of(
    line: str, quantity: Quantity, unit: str | None, *, among: list[Quantity]
) -> float | None:
    """Return the quantity in `unit`, or None if it is about something else."""
    before, after = line[: quantity.start], line[quantity.end :]
    if quantity.value is None:
        raise Unreadable(INEXACT)
    if _PART_OF_MORE.search(before) or re.match(rf" ?{LINK}(?<!and)(?<!:) ?\.?$|\^", after):
        raise Unreadable(RANGE)
    if _DENIED_BEFORE.search(before) or _DENIED_AFTER.match(after):
        return None
    if _BOUNDS.search(before):
        raise Unreadable(INEXACT)
    if currency_sign(unit) and quantity.unit != MONEY and any(q.unit == MONEY for q in among):
        return None  # it counts what the amount is for
    if unit == "year":
        return _year(quantity, before, after, len(among))
    may_be_the_answer = unit is None and len(among) == 1  # as in "He was born in 1756"
    is_date = quantity.unit == ERA or _is_as_of_year(quantity, before, after, len(among))
    if is_date and not may_be_the_answer:
        return None
    if re.fullmatch("- [$€£¥₹]?", before) and unit != "count":
        raise Unreadable(AMBIGUOUS)  # a minus sign, or a bullet
    if quantity.unit == MONEY:
        return quantity.value if unit is None or quantity.currency == currency_sign(unit) else None
    if unit is None:
        if quantity.numeral.endswith(" dozen"):
            raise Unreadable(AMBIGUOUS)  # the question may have asked for dozens
        _check_next_word("" if quantity.unit else after, unit, any_word=True)
        return quantity.value
    if quantity.unit == "degree" and convert(0, source="degC", target=unit) not in (None, 273.15):
        return quantity.value  # the wanted scale's own degrees
    has_three_decimals = re.fullmatch(r"[1-9]\d{0,2}\.\d{3}", quantity.numeral)
    if unit == "count" and has_three_decimals and quantity.value < 1000:
        raise Unreadable(AMBIGUOUS)  # a decimal, or thousands as much of Europe writes them
    is_angle = quantity.unit == "degree" and convert(1, source="degree", target=unit)
    if (unit == "degree" or is_angle) and _sign_in_doubt(line, quantity):
        raise Unreadable(AMBIGUOUS)
    if quantity.unit and unit != "degree" and _DISTANCE.match(after):
        raise Unreadable(INEXACT)
    if quantity.unit:
        return convert(quantity.value, source=quantity.unit, target=unit)
    _check_next_word(after, unit, any_word=False)
    if not quantity.value.is_integer() and quantity.value < 1 and re.match(" of ", after):
        raise Unreadable(INEXACT)  # "1/2 of it"
    return quantity.value


def _sign_in_doubt(line: str, angle: Quantity) -> bool:
    """Say whether the line names a hemisphere that would change the angle's sign."""
    if angle.side:  # as in "33.9° N or S"
        opposite = rf"(?i)\W*(?:or\W+)?(?:{_OPPOSITES[angle.side]})\b"
        return bool(re.match(opposite, line[angle.end :]))
    return (angle.value or 0) > 0 and bool(_SOUTH_OR_WEST.search(line))


def _year(quantity: Quantity, before: str, after: str, among: int) -> float | None:
    assert quantity.value is not None
    if quantity.unit not in (None, ERA):
        if re.match(r" (?:ago|before|after|later|earlier)", after):
            raise Unreadable(INEXACT)
        return None
    is_small = not quantity.unit and abs(quantity.value) < 100
    if is_small and among > 1 and re.search(r"[A-Z]\w+ $", before):
        return None  # "Louis 14"
    whole = quantity.value.is_integer() and (abs(quantity.value) < 10_000 or quantity.value < 0)
    if not whole or _BOUNDS_A_YEAR.search(before) or _OTHER_CALENDAR.match(after):
        raise Unreadable(INEXACT)
    is_vague = re.match(r"[ -]?(?:cent|millenn|世紀|世纪|\w+illion)|[?x_]{1,2}(?<=\w)", after, re.I)
    if is_vague or before.endswith("'"):
        raise Unreadable(INEXACT)
    return quantity.value


def _is_as_of_year(quantity: Quantity, before: str, after: str, among: int) -> bool:
    """Say whether this is the year that a figure refers to, as in "(2010 census)"."""
    year = re.fullmatch(r"(?:1[5-9]|20)\d\d", quantity.numeral)
    if quantity.unit or not year or quantity.value != int(year[0]):
        return False
    bracketed = among > 1 and before.endswith("(") and after.startswith(")")
    as_of = _AS_OF.search(before) and not re.search(r"(?<!as )(?<!census )\bof $", before, re.I)
    return bool(bracketed or as_of or (_OF_A_YEAR.match(after) and not re.match(r"\s?\(", after)))


def _check_next_word(after: str, unit: str | None, *, any_word: bool) -> None:
    """Raise if the unknown word after a bare number may be a unit or a multiplier."""
    if not (word := re.match(r"[ -]?([^\W\d]+|[^\s\w.,;:!?()\[\]\"'+=|-])", after)):
        return
    text = word[1].lower()
    if (
        text in HARMLESS.split()
        or text.removesuffix("s") == (unit or "").lower().removesuffix("s")
        or re.match(r"l\w+itude|です|だ|である", text)
    ):
        return
    counted = unit == "count" and text.endswith("s") and not _NOT_COUNTED.match(text)
    if _MULTIPLIER.match(text) or not (any_word or counted):
        raise Unreadable(UNKNOWN_UNIT)

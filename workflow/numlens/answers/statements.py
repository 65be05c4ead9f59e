"""The value that one sentence states, in the wanted unit."""

import math
import re
from contextlib import suppress
from itertools import pairwise

from numlens.answers.dates import mark_dates
from numlens.answers.identifiers import is_identifier
from numlens.answers.quantities import ERA, MONEY, ORDINAL, RESTATED, Quantity, quantities
from numlens.answers.unit_words import HARMLESS
from numlens.units import convert, currency_sign

# Why a text gives no value.
NO_NUMBER, CUT_OFF, SEVERAL = "no number", "cut off", "several values"
RANGE, INEXACT, AMBIGUOUS = "a range or a sum", "no exact value", "two possible readings"
UNKNOWN_UNIT, FORMULA = "an unknown unit or multiplier", "a formula"

_LINK = r"(?:to|or|and|through|till|until|vs\.?|bis|[-~〜±/*x+:]|\+/-|から|到|至|或)"
_HEDGE = (
    r"(?:(?:about|around|approx\w*\.?|roughly|nearly|over|maybe|perhaps|possibly|even|on|c\.?) )*"
)
_PART_OF_MORE = re.compile(rf"\b(?:between|neither|either|twice|double) (?:in )?{_HEDGE}$", re.I)
_DENIED_BEFORE = re.compile(rf"(?:\bnot|n't|\bnever) (?:be )?(?:in )?{_HEDGE}[$€£¥₹]?$", re.I)
_DENIED_AFTER = re.compile(r"(?: \w+)? (?:is|was|would be)(?:n't| not| incorrect| wrong)\b", re.I)
_FORMULA = re.compile(
    r"\\[a-zA-Z]+|[√∛π∞]|\b(?:sqrt|pi|log|ln|square root)\b|\d!(?=\S| [-+*/=])"
    r"|\)/\(|\b[xyn] ?[-+*/^] ?\d|\d ?[-+*/] ?[xyn]\b"
    r"|^[a-z] [-+*/] \d|\d [-+*/] [a-z]\.?$"  # any other unknown, where it can be no word or unit
)
_BOUNDS = re.compile(
    r"(?:\b(?:more|less|fewer|greater|smaller|larger|higher|lower|earlier|later) than "
    r"(?:or equal to )?|\bat (?:least|most) |[<>≤≥] ?)[$€£¥₹]?$",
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
# Endings that no further token would change: many decimals, or a whole unit.
_SETTLED = re.compile(r"(?:\d\.\d{4,}|[a-z]{3}s|feet|people|\^2|BCE?|AD)$")


class Unreadable(Exception):
    """Something in the text could change its value. The argument says what."""


def stated_values(
    sentence: str, unit: str | None, *, finished: bool = True, axis: str | None = None
) -> list[float]:
    """Return each different value that a plain sentence states, in `unit`, in their order.

    A bare number is taken to be in `unit`. Asides, and numbers that are denied or measure
    something else, are left out. Raises Unreadable for a range, an unknown unit or multiplier and,
    if the sentence is not `finished`, a number that runs to its end.
    """
    line = mark_dates(sentence)
    mentions = [
        quantity for quantity in quantities(line, unit) if not _is_no_quantity(line, quantity)
    ]
    if mentions and _FORMULA.search(line):
        raise Unreadable(FORMULA)
    if mentions and not finished and _is_cut(line, mentions[-1], unit):
        if not re.search(r"\([^)]*$", line[: mentions[-1].start]):
            raise Unreadable(CUT_OFF)
        mentions.pop()  # it was an aside
    if unit == "degree":
        mentions = _on_axis(line, mentions, axis)
    values = [_value(line, quantity, unit, among=mentions) for quantity in mentions]
    for (first, a), (second, b) in pairwise(zip(mentions, values, strict=True)):
        spans = re.match(r" ?(?:to\b|[-~*x+])", line[first.end : second.start])
        if (spans or (a is None) != (b is None)) and _are_linked(line, first, second):
            raise Unreadable(RANGE)
    stated = [pair for pair in zip(mentions, values, strict=True) if pair[1] is not None]
    return _distinct(stated)  # type: ignore[arg-type]


def leading_value(sentence: str, unit: str | None, *, axis: str | None = None) -> float | None:
    """Return the value that a sentence begins with, unless it is part of a range or a sum."""
    mentions = list(quantities(sentence, unit))
    if not mentions or mentions[0].start or _is_no_quantity(sentence, mentions[0]):
        return None
    if "=" in sentence or (len(mentions) > 1 and _are_linked(sentence, *mentions[:2])):
        return None
    alone = sentence[: mentions[0].end]
    # A short symbol of the wrong kind is more often the start of a word than a unit.
    bare = re.match(r"(-?[\d,.]*\d) ?(?!km|ft|mi)[A-Za-z]{1,3}$", alone)
    if mentions[0].value is None or _FORMULA.search(sentence):
        return None
    for text in (alone, bare[1]) if bare and not mentions[0].side else (alone,):
        with suppress(Unreadable):
            if values := stated_values(text, unit, axis=axis):
                return values[0]
    return None


def _distinct(stated: list[tuple[Quantity, float]]) -> list[float]:
    """Take a figure that is restated in another unit once, as it is least rounded."""
    groups: list[list[tuple[Quantity, float]]] = []
    for pair in stated:
        same = next((group for group in groups if _restates(group[0], pair)), None)
        if same is None:
            groups.append([pair])
        else:
            same.append(pair)
    return [
        next((value for quantity, value in group if quantity.value == value), group[0][1]) + 0.0
        for group in groups
    ]


def _is_no_quantity(line: str, quantity: Quantity) -> bool:
    before, after = line[: quantity.start], line[quantity.end :]
    pronoun = (
        quantity.numeral.lower() in ("one", "一")
        and not quantity.unit
        and (before or re.search(r"\w", after))
    )
    listed = not before and quantity.numeral == "1" and re.match(r"[.)] \w", after)
    return bool(quantity.unit == ORDINAL or pronoun or listed)


def _is_cut(line: str, last: Quantity, unit: str | None) -> bool:
    after = line[last.end :]
    if not after and _SETTLED.search(line) and (unit != "degree" or last.side):
        return False
    # "1,000 square" or "5 to", but not "120 people and".
    pending = rf"[.,/ -]*(?:(?:square|sq\.?|cubic|{_LINK}|below|below sea) ?)?[^\W\d]*"
    return bool(
        re.fullmatch(rf"(?: {_LINK}(?<!and)| below.*| per)?" if last.unit else pending, after)
    )


def _are_linked(line: str, first: Quantity, second: Quantity) -> bool:
    between = line[first.end : second.start]
    return bool(re.fullmatch(rf" ?(?:{_LINK} ?)?{_HEDGE}", between, re.I))


def _on_axis(line: str, mentions: list[Quantity], axis: str | None) -> list[Quantity]:
    """Of a pair of coordinates, keep the one that was asked for."""
    if axis not in ("latitude", "longitude"):
        return mentions
    other, sides = ("lon", "EW") if axis == "latitude" else ("lat", "NS")
    starts, kept = [0, *(quantity.end for quantity in mentions)], []
    for quantity, start in zip(mentions, starts, strict=False):
        before = re.findall(
            r"\b(lat|lon)(?:itude|gitude|g)?\b", line[start : quantity.start].lower()
        )
        after = re.match(r" (?:of )?(lat|lon)g?itude", line[quantity.end :].lower())
        labels = (
            {after[1]}
            if after
            else set(
                before
                if start == 0 or line[start] in ",;" or " and " in line[start : quantity.start]
                else before[-1:]
            )
        )
        if not (quantity.side in sides if quantity.side else labels == {other}):
            kept.append(quantity)
    bare_pair = len(kept) == 2 and re.fullmatch(r", ?", line[kept[0].end : kept[1].start])
    if bare_pair and all("." in quantity.numeral and not quantity.side for quantity in kept):
        return [kept[axis == "longitude"]]  # latitude comes first
    return kept


def _value(
    line: str, quantity: Quantity, unit: str | None, *, among: list[Quantity]
) -> float | None:
    """Return the quantity in `unit`, or None if it is about something else."""
    before, after = line[: quantity.start], line[quantity.end :]
    if quantity.value is None:
        raise Unreadable(INEXACT)
    if _PART_OF_MORE.search(before) or re.match(rf" ?{_LINK}(?<!and)(?<!:) ?\.?$|\^", after):
        raise Unreadable(RANGE)
    if _DENIED_BEFORE.search(before) or _DENIED_AFTER.match(after):
        return None
    if _BOUNDS.search(before):
        raise Unreadable(INEXACT)
    if quantity.unit is None and is_identifier(before, after, is_alone=len(among) == 1):
        return None
    if len(among) > 1 and _is_an_aside(quantity, before, unit, among):
        return None
    if unit == "year":
        return _year(quantity, before, after, len(among))
    may_be_the_answer = unit is None and len(among) == 1  # as in "He was born in 1756"
    dating = not (quantity.unit or may_be_the_answer) and _dates_the_answer(
        quantity, before, after, len(among)
    )
    if dating or (quantity.unit == ERA and not may_be_the_answer):
        return None
    if re.fullmatch("- [$€£¥₹]?", before) and unit != "count":
        raise Unreadable(AMBIGUOUS)  # a minus sign, or a bullet
    if quantity.unit == MONEY:
        if len(among) == 1 and re.search(r"\([$€£¥₹]$", before) and after.startswith(")"):
            raise Unreadable(AMBIGUOUS)  # an aside, or a loss as accountants write it
        return quantity.value if unit is None or quantity.currency == currency_sign(unit) else None
    if unit is None:
        if quantity.numeral.endswith(" dozen"):
            raise Unreadable(AMBIGUOUS)  # the question may have asked for dozens
        _check_next_word(after, unit, any_word=True)
        return quantity.value
    if quantity.unit == "degree" and convert(0, source="degC", target=unit) not in (None, 273.15):
        return quantity.value  # the wanted scale's own degrees
    if (
        unit == "count"
        and re.fullmatch(r"[1-9]\d{0,2}\.\d{3}", quantity.numeral)
        and quantity.value < 1000
    ):
        raise Unreadable(AMBIGUOUS)  # a decimal, or thousands as much of Europe writes them
    if (
        unit == "degree"
        and quantity.value > 0
        and not quantity.side
        and re.search(r"\b(south|west)", line, re.I)
    ):
        raise Unreadable(AMBIGUOUS)
    if quantity.unit and unit != "degree" and _DISTANCE.match(after):
        raise Unreadable(INEXACT)
    if quantity.unit:
        return convert(quantity.value, source=quantity.unit, target=unit)
    _check_next_word(after, unit, any_word=False)
    if not quantity.value.is_integer() and quantity.value < 1 and re.match(" of ", after):
        raise Unreadable(INEXACT)  # "1/2 of it"
    return quantity.value


def _is_an_aside(quantity: Quantity, before: str, unit: str | None, among: list[Quantity]) -> bool:
    """Say whether one of several numbers only says what the answer is about."""
    amount_given = currency_sign(unit) and any(other.unit == MONEY for other in among)
    if amount_given and quantity.unit != MONEY:
        return True
    # "24 hours in one day"
    return quantity.value == 1 and bool(re.search(r"\b(?:in|per|every|each) $", before))


def _year(quantity: Quantity, before: str, after: str, among: int) -> float | None:
    assert quantity.value is not None
    if quantity.unit not in (None, ERA):
        if re.match(r" (?:ago|before|after|later|earlier)", after):
            raise Unreadable(INEXACT)
        return None
    if (
        not quantity.unit
        and among > 1
        and abs(quantity.value) < 100
        and re.search(r"[A-Z]\w+ $", before)
    ):
        return None  # "Louis 14"
    whole = quantity.value.is_integer() and (abs(quantity.value) < 10_000 or quantity.value < 0)
    if not whole or _BOUNDS_A_YEAR.search(before) or _OTHER_CALENDAR.match(after):
        raise Unreadable(INEXACT)
    if re.match(
        r"[ -]?(?:cent|millenn|世紀|世纪|\w+illion)|[?x_]{1,2}(?<=\w)", after, re.I
    ) or before.endswith("'"):
        raise Unreadable(INEXACT)
    return quantity.value


def _dates_the_answer(quantity: Quantity, before: str, after: str, among: int) -> bool:
    """Say whether this is the year that a figure refers to, as in "(2010 census)"."""
    if not re.fullmatch(r"(?:1[5-9]|20)\d\d", quantity.numeral) or quantity.value != int(
        quantity.numeral
    ):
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
        or text == (unit or "").lower()
        or re.match(r"l\w+itude|です|だ|である", text)
    ):
        return
    counted = unit == "count" and text.endswith("s") and not _NOT_COUNTED.match(text)
    if _MULTIPLIER.match(text) or not (any_word or counted):
        raise Unreadable(UNKNOWN_UNIT)


def _restates(first: tuple[Quantity, float], other: tuple[Quantity, float]) -> bool:
    """Say whether two figures are one. Only one in another unit may differ, by its rounding."""
    (one, a), (two, b) = first, other
    converted = two.unit and one.unit != two.unit and (one.value, two.value) != (a, b)
    return math.isclose(a, b, rel_tol=RESTATED if converted else 0)

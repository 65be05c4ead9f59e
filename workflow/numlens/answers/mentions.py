"""Find the quantities that a reply mentions, with their values and spans."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

from numlens.answers.dates import mark_dates
from numlens.answers.markup import plain_line
from numlens.answers.numerals import SCALES
from numlens.answers.quantities import ERA, MONEY, ORDINAL, RESTATED, Quantity, quantities
from numlens.answers.values import (
    CUT_OFF,
    FORMULA,
    HEDGE,
    LINK,
    RANGE,
    Unreadable,
    on_axis,
    value_of,
)
from numlens.config import AXES
from numlens.units import convert, standard_unit

_ABBREVIATIONS = "Mr Mrs Ms Dr St Mt Jr Sr No approx est ca vs v sq ft deg Inc Co".split()  # noqa: SIM905
_SENTENCE_BREAK = re.compile(
    "".join(rf"(?<!\b{word}\.)" for word in _ABBREVIATIONS)
    + r"(?<!\b[A-Za-z]\.)(?<!^\d\.)(?<=[.!?]) (?=[A-Z$])"
)
_FORMULA = re.compile(
    r"\\[a-zA-Z]+|[√∛π∞]|\b(?:sqrt|pi|log|ln|square root)\b|\d!(?=\S| [-+*/=])"
    r"|\)/\(|\b[xyn] ?[-+*/^] ?\d|\d ?[-+*/] ?[xyn]\b"
    r"|^[a-z] [-+*/] \d|\d [-+*/] [a-z]\.?$"  # any other unknown, where it can be no word or unit
)
_EQUALS = re.compile(r"[=≈]|\bequals\b")
_OPERATOR = re.compile(r"[^=,;:]*(?:[-+*/]|\b(?:x|of|times|plus|minus|by)\b)[^=,;:]*")
_LINKED = re.compile(rf" ?(?:({LINK}) ?)?{HEDGE}[$€£¥₹]?", re.I)
_LABELLED = "step|invoice|order|ticket|account|receipt|incident|case|extension|suite|room|reference"
_LABEL = re.compile(
    rf"(?:\b(?:{_LABELLED}|cheque|ext\.|ending in):? #?|#|\b(?-i:[A-Z]{{2,}}-)"
    rf"|\b(?:(?:{_LABELLED}|cheque|customer|phone) (?:number|no\.)|id|code)(?::| is)? #?)$",
    re.I,
)
_IS_AN_AMOUNT = re.compile(r" (?:is|was) [$€£¥₹] ?\d[\d,.]*$")  # "The price of 6232 is $42."
_ABOUT_MONEY = re.compile(r"[$€£¥₹]|\b(?:owe|pay|cost|price|refund|bill|balance|fee|due)s?\b", re.I)
_FALLS = r"decreas|declin|reduc|drop|fall|fell|shr[ai]nk|down|lower|loss"
_FALL_BEFORE = re.compile(
    rf"\b(?:(?:{_FALLS})\w* (?:by|of)|fell|down|decreased|declined"
    rf"|(?:decrease|decline|reduction|drop)\b[^:=]{{0,80}}(?:\bis|\bwas|:)) {HEDGE}[$€£¥₹]?$",
    re.I,
)
_FALL_AFTER = re.compile(r"(?: \w+)? (?:decrease|decline|drop|reduction)")
_EITHER_WAY = re.compile(r"increase\W+(?:or )?decrease", re.I)
# Endings that no further token would change: many decimals, or a whole unit.
_SETTLED = re.compile(r"(?:\d\.\d{4,}|[a-z]{3}s|feet|people|\^2|BCE?|AD)$")


class Wanted(NamedTuple):
    """The question's context for parsing. A bare number is taken to be in `unit`."""

    unit: str | None = None
    axis: str | None = None  # latitude or longitude, to take one out of a pair of coordinates
    prompt: str = ""


@dataclass(frozen=True)
class Mention:
    """A quantity in a reply. `value` is None for a `fault`, a negation or the wrong unit."""

    value: float | None
    fault: str = ""
    start: int = 0  # of its digits in the reply
    end: int = 0
    is_aside: bool = False  # as an operand is, "invoice 4821", or hours where money is asked
    is_converted: bool = False  # from another unit, in which it was rounded afresh
    is_scaled: bool = False  # whether it says "million" or "%", and so states its own scale
    is_fall: bool = False  # whether words, as in "fell by", have made it negative

    def restates(self, other: "Mention") -> bool:
        rounding = RESTATED if self.is_converted or other.is_converted else 0
        a, b = self.value or 0, other.value or 0
        same_fall = (self.is_fall or other.is_fall) and abs(a) == abs(b)
        return same_fall or math.isclose(a, b, rel_tol=rounding)


def mentions(
    reply: str, wanted: Wanted, start: int = 0, end: int | None = None, *, finished: bool = True
) -> list[Mention]:
    """Return the quantities in a part of a reply, in their order."""
    implied = "degree" if wanted.axis in AXES else None
    wanted = wanted._replace(unit=standard_unit(wanted.unit) or implied)
    lines = list(re.compile(r"[^\n]+").finditer(reply, start, len(reply) if end is None else end))
    found = []
    for line in lines:
        sentences, place = _SENTENCE_BREAK.split(plain_line(line[0])), line.start()
        sentences = list(map(mark_dates, sentences)) if re.search(r"\w", line[0]) else []
        for sentence in sentences:
            is_cut = not finished and line.end() == len(reply) and sentence == sentences[-1]
            for quantity, mention in _in_sentence(sentence, wanted, is_cut, len(lines) > 1):
                at = _as_written(quantity.numeral).search(reply, place, line.end())
                place = at.end() if at else place
                found.append(replace(mention, start=(at or line).start(), end=(at or line).end()))
    return found


def _as_written(numeral: str) -> re.Pattern[str]:
    """Match a numeral through its markup. Its multiplier may stand apart, as in "5 RMB million"."""
    parts = re.split(r"(?<=\d) (?=[^\W\d])", numeral, maxsplit=1)
    figure, *rest = (r"\W{0,3}".join(re.findall(r"\w", part)) for part in parts)
    return re.compile(rf"(?<!\d){figure}(?:\W{{0,3}}{''.join(rest) or '(?!)'})?(?!\d)")


def _in_sentence(
    line: str, wanted: Wanted, is_cut: bool, among_lines: bool
) -> Iterator[tuple[Quantity, Mention]]:
    found = [q for q in quantities(line, wanted.unit) if not _is_no_quantity(line, q, among_lines)]
    found = on_axis(line, found, wanted.axis) if wanted.unit == "degree" else found
    operands = _operands(line, found)
    stated = [q for q in found if q not in operands and not _is_label(line, q, wanted)]
    stated = [q for q in stated if not _measures_something_else(q, wanted)]
    read = {q: _mention(line, q, wanted, stated if q in stated else [q]) for q in found}
    is_formula = _FORMULA.search(_EQUALS.split(line)[-1].strip())
    faults = dict.fromkeys(stated, FORMULA) if is_formula else {}
    for first, second in pairwise(stated):
        link = _LINKED.fullmatch(line, first.end, second.start)
        differ = not read[first].restates(read[second])
        if link and ((differ and link[1] != "and") or link[1] == "to"):
            faults |= dict.fromkeys((first, second), RANGE)
    if is_cut and found and _runs_to_the_end(line, found[-1], wanted.unit):
        in_brackets = re.search(r"\([^)]*$", line[: found[-1].start])
        faults[found[-1]] = "" if in_brackets else CUT_OFF
    for quantity, mention in read.items():
        mention = Mention(None, faults[quantity]) if quantity in faults else mention
        yield quantity, replace(mention, is_aside=quantity not in stated)


def _mention(line: str, quantity: Quantity, wanted: Wanted, among: list[Quantity]) -> Mention:
    before, after = line[: quantity.start], line[quantity.end :]
    try:
        value = value_of(line, quantity, wanted.unit, among=among)
    except Unreadable as error:
        return Mention(None, str(error))
    if value is None:
        return Mention(None)
    words = re.findall(r"[^\W\d]+", quantity.numeral.lower())
    is_scaled = quantity.unit == "percent" or quantity.multiplied or any(w in SCALES for w in words)
    falls = _FALL_BEFORE.search(before) or _FALL_AFTER.match(after)
    is_fall = bool(falls) and value > 0 and not _EITHER_WAY.search(line)
    is_converted = bool(quantity.unit) and abs(value) != abs(quantity.value or 0) and not is_scaled
    value = -value if is_fall else value + 0.0
    return Mention(value, is_converted=is_converted, is_scaled=is_scaled, is_fall=is_fall)


def _operands(line: str, found: list[Quantity]) -> set[Quantity]:
    """Return the arithmetic operands that precede an equals sign."""
    last_equals = max((sign.start() for sign in _EQUALS.finditer(line)), default=0)
    left = [quantity for quantity in found if quantity.end <= last_equals]
    joined = (p for p in pairwise(left) if _OPERATOR.fullmatch(line, p[0].end, p[1].start))
    fractions = {quantity for quantity in left if "/" in quantity.numeral}
    return {quantity for pair in joined for quantity in pair} | fractions


def _is_label(line: str, quantity: Quantity, wanted: Wanted) -> bool:
    """Say whether a bare number is an identifier, by its noun or the prompt's wording."""
    if quantity.unit or not quantity.numeral.isdecimal():
        return False
    before = line[: quantity.start]
    noun = re.search(r"(?:\b(?:the|your|this|for|of|on) |^)([^\W\d]{4,} )$", before, re.I)
    as_prompted = noun and re.search(rf"\b{noun[1]}{quantity.numeral}\b", wanted.prompt, re.I)
    follows_of = re.search(r"\b(?:of|for) (?:the )?$", before)
    is_priced = follows_of and _IS_AN_AMOUNT.match(line, quantity.end)
    return bool(_LABEL.search(before) or as_prompted or is_priced)


def _measures_something_else(quantity: Quantity, wanted: Wanted) -> bool:
    """Say whether it has a physical unit, where the prompt is about money and has no such unit."""
    if wanted.unit or quantity.unit in (None, MONEY, ERA, "percent", "count"):
        return False
    if not _ABOUT_MONEY.search(wanted.prompt):
        return False
    words = set(re.findall(r"[^\W\d]+", wanted.prompt[-2000:].lower().replace("how long", "hour")))
    return all(
        convert(1, source=word, target=str(quantity.unit)) is None for word in words - {"a", "s"}
    )


def _is_no_quantity(line: str, quantity: Quantity, among_lines: bool) -> bool:
    before, after = line[: quantity.start], line[quantity.end :]
    is_one = quantity.numeral.lower() in ("one", "一") and not quantity.unit
    pronoun = is_one and (before or re.search(r"\w", after))
    is_item = quantity.numeral == "1" or (among_lines and len(quantity.numeral) < 3)
    listed = is_item and not before and re.match(r"[.)] \w", after)
    return bool(quantity.unit == ORDINAL or pronoun or listed or re.match(" decimal", after))


def _runs_to_the_end(line: str, last: Quantity, unit: str | None) -> bool:
    after = line[last.end :]
    if not after and _SETTLED.search(line) and (unit != "degree" or last.side):
        return False
    # "1,000 square" or "5 to", but not "120 people and".
    pending = rf"[.,/ -]*(?:(?:square|sq\.?|cubic|{LINK}|below|below sea) ?)?[^\W\d]*"
    return bool(
        re.fullmatch(rf"(?: {LINK}(?<!and)| below.*| per)?" if last.unit else pending, after)
    )

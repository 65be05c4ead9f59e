"""Parse quantities, simple or compound: a numeral, then multipliers, a unit or an era."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from numlens.answers.dates import BEFORE_ERA, COMMON_ERA
from numlens.answers.markup import CURRENCY_CODES
from numlens.answers.numerals import NUMBER, number_value
from numlens.answers.unit_words import SIDE, read_unit
from numlens.units import convert, currency_sign

ERA, MONEY, ORDINAL = "era", "money", "ordinal"  # stand where a unit would
RESTATED = 0.03  # a figure repeated in another unit is rounded afresh, and may be this far off
SHORT_SCALES = {"k": 1e3, "K": 1e3, "m": 1e6, "M": 1e6, "MM": 1e6, "b": 1e9, "B": 1e9, "T": 1e12}
_PART = r"(?:,? ?(?:and )?(?P<%s>\d+(?:\.\d+)?)(?: ?(?:%s|(?:arc ?)?%ss?\b)|(?= ?[NSEW]\b%s)))?"
_ANGLE = re.compile(
    _PART % ("minutes", "'(?!')|分", "min(?:ute)?", r"|\.?$| \d")
    + _PART % ("seconds", "\"|''|秒", "sec(?:ond)?", "")
)
CURRENCY_WORDS = {"dollar": "$", "euro": "€", "pound": "£", "yen": "¥", "yuan": "¥", "rupee": "₹"}
_CURRENCY_BEFORE = re.compile(rf"([$€£¥₹]|\b(?:{CURRENCY_CODES})) ?$")
_CURRENCY_AFTER = re.compile(
    rf" ?(?:US )?([$€£¥₹]|(?:{CURRENCY_CODES}|(?i:{'|'.join(CURRENCY_WORDS)})s?)\b)"
)
_BELOW_ZERO = re.compile(r" (?:below|under) (?:mean |the )?(?:sea.level|sea|zero)", re.I)
_ERA = re.compile(rf" ?(?:(?P<before>{BEFORE_ERA})|{COMMON_ERA})(?![a-z])", re.I)
_NO_NAME = r"(?!(?<=[a-z]) (?!L\w+itude)[A-Z][a-z]|(?<=\(.)\. \w)"  # South Korea, (S. Korea)
_TRAILING_SIDE = re.compile(rf" ?(?:(?i:l\w+itude) )?\(?({SIDE}){_NO_NAME}\)?")
_SIDES = {"北": "N", "南": "S", "東": "E", "东": "E", "西": "W"}


@dataclass(frozen=True)
class Quantity:
    """A number as the line states it. `value` is None if it cannot be read."""

    start: int
    end: int
    numeral: str
    value: float | None
    unit: str | None = None
    side: str = ""  # N, S, E or W
    currency: str = ""  # its sign, or its code if it has none
    multiplied: bool = False  # by a letter, as in 1.2M


def quantities(line: str, wanted: str | None) -> Iterator[Quantity]:
    """Yield every quantity in the line. `wanted` settles symbols such as m, K and F."""
    place = 0
    while number := NUMBER.search(line, place):
        quantity = _quantity(number, wanted)
        whole = quantity.value is not None and quantity.value.is_integer()
        while whole and (longer := _with_smaller_part(line, quantity, wanted)) is not None:
            quantity = longer
        if quantity.value and (below := _BELOW_ZERO.match(line, quantity.end)):
            quantity = replace(quantity, value=-abs(quantity.value), end=below.end())
        place = quantity.end
        yield quantity


def _quantity(number: re.Match[str], wanted: str | None) -> Quantity:
    line, value = number.string, number_value(number)
    quantity = Quantity(number.start(), number.end(), number["numeral"], value)
    if ordinal := re.compile(r"(?:st|nd|rd|th)\b(?![ -]cent)", re.I).match(line, quantity.end):
        return replace(quantity, end=ordinal.end(), unit=ORDINAL)
    is_decade = re.match(r"'?s\b|th\b", line[quantity.end :]) and wanted in ("year", "count")
    if value is None or is_decade:
        return replace(quantity, value=None)
    if era := _ERA.match(line, quantity.end):
        year = -abs(value) if era["before"] else value
        return replace(quantity, end=era.end(), value=year, unit=ERA)

    unit, end = _unit_after(line, quantity.end, wanted)
    sign_before = _CURRENCY_BEFORE.search(line[: quantity.start])
    currency = currency_sign(sign_before[1]) if sign_before else None
    if short := re.compile(rf" ?({'|'.join(SHORT_SCALES)})(?![\w^/&-])").match(line, quantity.end):
        second, further = _unit_after(line, short.end(), wanted)
        fits = unit and wanted and convert(1, source=unit, target=wanted) is not None
        # "5 m" is five million only of things or money, or where a unit follows.
        if second or (not fits and (wanted == "count" or currency or short[1] != "m")):
            value, unit, end = value * SHORT_SCALES[short[1]], second, further
            quantity = replace(quantity, multiplied=True)
        elif wanted is None and short[0] == "m":
            return replace(quantity, value=None)  # metres, minutes or millions
    if name := _CURRENCY_AFTER.match(line, end if unit is None else quantity.end):
        sign = CURRENCY_WORDS.get(name[1].lower().removesuffix("s")) or currency_sign(name[1])
        # Otherwise "40 pounds" is a weight, and "40 dollars" a count.
        if currency or currency_sign(wanted):
            currency, end = currency or sign, name.end()
    if currency:
        quantity, unit = replace(quantity, currency=currency), MONEY
    quantity = replace(quantity, end=end, value=value, unit=unit)
    if wanted == "degree" and re.match(rf" ?\(?{SIDE}", line[number.end() :]):
        quantity = replace(quantity, end=number.end(), unit=None)  # N, S and W are Pint's units too
    is_angle = wanted == "degree" and quantity.unit in (None, "degree")
    return _angle(line, quantity) if is_angle else quantity


def _unit_after(line: str, end: int, wanted: str | None) -> tuple[str | None, int]:
    gap = re.compile(
        r"(?: of an?| an?(?= hour| mile))?[ -]?(\(|in (?=square|sq|km|m\b|met|feet))?"
    ).match(line, end)
    assert gap is not None  # every part is optional
    unit, further = read_unit(line, gap.end(), wanted)
    return (unit, further) if unit else (None, end)


def _with_smaller_part(line: str, larger: Quantity, wanted: str | None) -> Quantity | None:
    """Join "5 feet 10 inches" or "2 hours and a half", if that is what follows."""
    if larger.value is None or not larger.unit or larger.unit == "degree":
        return None
    if half := re.compile(" and a half").match(line, larger.end):
        value = larger.value + math.copysign(0.5, larger.value)
        return replace(larger, value=value, end=half.end())
    gap = re.compile(r"\.?,? ?(?:and )?").match(line, larger.end)
    number = NUMBER.match(line[gap.end() :]) if gap else None
    if not gap or not number:
        return None
    part = _quantity(number, larger.unit)
    if part.value is None or part.unit == larger.unit:
        return None
    size = convert(part.value, source=part.unit or "", target=larger.unit)
    if size is None or not 0 <= size < 1:
        return None
    if math.isclose(size, abs(larger.value), rel_tol=RESTATED):  # "1 mile, 1.6 km"
        return None
    value = larger.value + math.copysign(size, larger.value)
    return replace(larger, value=value, end=gap.end() + part.end)


def _angle(line: str, angle: Quantity) -> Quantity:
    assert angle.value is not None
    size, end = abs(angle.value), angle.end
    if angle.unit == "degree" and (parts := _ANGLE.match(line, end)) and size.is_integer():
        minutes, seconds = (float(parts[name] or 0) for name in ("minutes", "seconds"))
        if max(minutes, seconds) >= 60:
            return replace(angle, value=None)
        size, end = size + minutes / 60 + seconds / 3600, parts.end()
    leading = re.search(
        rf"(?:(?:^|[,:;(] ?)({SIDE}) |([北南東东西])[緯纬経经經])$", line[: angle.start]
    )
    trailing = _TRAILING_SIDE.match(line, end)
    side = ""
    if leading:
        side = _SIDES.get(leading[2]) or leading[1][0].upper()
    elif trailing:
        side, end = trailing[1][0].upper(), trailing.end()
    negative = math.copysign(1, angle.value) < 0
    if negative and side in ("N", "E"):
        return replace(angle, end=end, value=None, unit="degree", side=side)
    value, unit = -size if negative or side in ("S", "W") else size, side or angle.unit
    return replace(angle, end=end, value=value, unit="degree" if unit else None, side=side)

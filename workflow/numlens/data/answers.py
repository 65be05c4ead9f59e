"""The number in a model's answer, in the attribute's unit."""

import math
import re
import unicodedata

from numlens.data.answer_years import find_year
from numlens.data.units import convert

# Generation stops at these, and an answer is read up to the first of them.
ANSWER_ENDS = ("\n", "Q:")

SCALES = {"hundred": 1e2, "thousand": 1e3, "lakh": 1e5, "million": 1e6, "crore": 1e7}
SCALES |= {"billion": 1e9, "trillion": 1e12, "k": 1e3, "mn": 1e6, "mln": 1e6, "bn": 1e9}
WORDS = {"half a": 0.5, "a": 1, "one": 1, "two": 2, "three": 3, "four": 4, "five": 5, "six": 6}
WORDS |= {"seven": 7, "eight": 8, "nine": 9, "ten": 10}
# Pint also reads "in", "at" and "as" as units, so the words that count are listed here.
LENGTHS = {
    "km": r"kilomet(?:er|re)s?|kms?",
    "cm": r"centimet(?:er|re)s?|cm",
    "mm": r"millimet(?:er|re)s?|mm",
    "mile": r"miles?|mi",
    "m": r"met(?:er|re)s?|masl|m",
    "foot": r"feet|foot|ft|'",
    "yard": r"yards?|yd",
    "inch": r'inch(?:es)?|"',
}
OTHERS = {
    "hectare": r"hectares?|ha",
    "acre": r"acres?",
    "count": r"people|persons|inhabitants|residents",
    "degree": r"degrees?|°",
    "percent": r"%|per ?cent",
    "year": r"years?|census",
}

_SCALE = "|".join(SCALES)
_DIGITS = r"\d{1,3}(?: \d{3})+(?![\d,])(?:\.\d+)?|\d+(?:[.,'’]\d+)*|\.\d+"
_NUMBER = re.compile(
    rf"(?<![\w.,^])(?P<sign>-|minus |negative )?"
    rf"(?:(?P<digits>{_DIGITS})|(?P<word>{'|'.join(WORDS)})(?= (?:{_SCALE})\b))"
    r"(?:(?:e| ?[x×*] ?10 ?\^ ?\{?)(?P<power>[-+]?\d+)\}?)?"
    rf"(?: ?(?:-|to|and) ?(?:{_DIGITS}))?"  # the end of a range carries the scale and the unit
    rf"(?P<scale>(?:[ -]?(?:{_SCALE})s?\b)*)"
)
_CUT_OFF = re.compile(r"\d[\d.,]* ?(?:square |sq\.? ?)?[^\W\d]*$")
_SQUARED = r""" ?\^ ?2|2(?!")| 2\b(?! ?(?:in|"))| squared?| sq\b"""
_ANGLE = re.compile(
    r"""(?: ?(?:°|degrees?,?)(?: ?(?P<minutes>\d+\.?\d*) ?(?:'|minutes?,?))?"""
    r"""(?: ?(?P<seconds>\d+\.?\d*) ?(?:"|''|seconds?))?)? ?(?:l\w+itude )?"""
    r"(?P<side>(?:north|south|east|west|[nsew])\b)?"
)


def parse_answer(
    text: str, unit: str | None = None, *, finished: bool = True, axis: str | None = None
) -> float | None:
    """Return the first number on the answer's own line that can be in `unit`, or None.

    A bare number is taken to be in `unit`. If generation was not `finished`, a number that runs
    to the end may lack digits or its unit, and gives None. `axis` is "latitude" or "longitude".
    """
    line = re.split("|".join(ANSWER_ENDS), text)[0]
    if not finished and line == text:
        line = _CUT_OFF.sub("", line)
    # Normalising would turn 10⁶ into 106, and the ordinal sign that passes for ° into an o.
    line = re.sub(r"(?<=10)(?=[⁰¹²³⁴-⁹])", "^", line).replace("º", "°")
    line = unicodedata.normalize("NFKC", line).translate(str.maketrans("−–—′”", "---'\""))
    line = re.sub(r"(?<=\d)M\b", " million", line) if unit in ("count", None) else line
    line = " ".join(line.lower().replace("**", "").split())
    line = line.rpartition("=")[2].strip()  # in a sum, the answer is the result
    if unit == "year":
        return find_year(line)
    for match in _NUMBER.finditer(line):
        before, after = line[: match.start()], line[match.end() :]
        value = _value(match)
        if value is None or re.match(r" ?[/*×+] ?\d", after):
            return None
        if not _is_aside(before, match[0], after):
            value = _angle(value, after, axis) if unit == "degree" else _in_unit(value, after, unit)
            if value is not None and math.isfinite(value):
                return value + 0.0
    return None


def _value(match: re.Match[str]) -> float | None:
    """Return None for digits that are no number, such as 1,000,00."""
    digits = re.sub("[ '’]", "", match["digits"] or str(WORDS[match["word"]]))
    if re.fullmatch(r"[1-9]\d{0,2}(,\d{2,3})*,\d{3}(\.\d+)?", digits):
        digits = digits.replace(",", "")
    elif re.fullmatch(r"[1-9]\d{0,2}((\.\d{3}){2,}(,\d+)?|\.\d{3},\d+)|\d+,\d\d?|0,\d+", digits):
        digits = digits.replace(".", "").replace(",", ".")
    if not re.fullmatch(r"\d*\.?\d+", digits):
        return None
    scale = math.prod(SCALES[word] for word in re.findall(_SCALE, match["scale"]))
    value = float(f"{digits}e{match['power'] or 0}") * scale
    return float(f"{-value if match['sign'] else value:.15g}")


def _is_aside(before: str, number: str, after: str) -> bool:
    """Say whether this is an ordinal, a list marker, or the year that the answer refers to."""
    dated = re.fullmatch(r"(1[5-9]|20)\d\d", number) and re.search(r"\b(in|as of) (\w+ )?$", before)
    listed = not before and number == "1" and re.match(r"[.)] .*\d", after)
    return bool(dated or listed or re.match(r"(st|nd|rd|th)\b", after))


def _in_unit(value: float, after: str, unit: str | None) -> float | None:
    if re.match(r"[^\d,;.(]*\b(below|under) (mean |the )?sea", after):
        value = -abs(value)
    stated, rest = _stated_unit(after.lstrip(" -"))
    if stated == "foot" and (inches := re.match(r",? ?(\d+) ?(inch|in\b|\")", rest)):
        value += math.copysign(int(inches[1]) / 12, value)
    if unit is None or stated == unit:
        return value
    if unit == "count" or stated == "count":
        return value if stated is None else None
    if stated:
        return convert(value, source=stated, target=unit)
    word = re.match(r" ?([^\W\d]{2,}(?:/\w+)?)", after)
    if word and word[1] not in ("in", "as", "at", "am", "us"):
        converted = convert(value, source=word[1], target=unit)
        return value if converted is None else converted
    return value


def _stated_unit(text: str) -> tuple[str | None, str]:
    for name, words in LENGTHS.items():
        if match := re.match(rf"(square[ -]|sq\.? ?)?(?:{words})({_SQUARED})?(?![a-z])", text):
            return name + "**2" * bool(match[1] or match[2]), text[match.end() :]
    for name, words in OTHERS.items():
        if match := re.match(rf"(?:{words})(?![a-z])", text):
            return name, text[match.end() :]
    return None, text


def _angle(value: float, after: str, axis: str | None) -> float | None:
    angle = _ANGLE.match(after)
    assert angle is not None  # every part is optional
    if not angle[0].strip() and (after[:1] in ("'", '"') or _stated_unit(after.strip())[0]):
        return None
    side = (angle["side"] or " ")[0]
    if side in {"latitude": "ew", "longitude": "ns"}.get(axis or "", ""):
        return None
    size = abs(value) + float(angle["minutes"] or 0) / 60 + float(angle["seconds"] or 0) / 3600
    return -size if side in "sw" else math.copysign(size, value)

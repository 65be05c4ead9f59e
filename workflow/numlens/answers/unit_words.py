"""Parse the unit after a number, mapping its spellings to Pint's names."""

import re

from numlens.units import DEGREES, convert, parse_unit

# Spellings that Pint lacks, or takes for something else, by Pint's name.
LENGTHS = {
    "km": r"kms|公里|千米|キロメートル|км",
    "m": r"mts|mtrs?|masl|m\.?a\.?s\.?l|mètres?|metros|metern|メートル|米|м",
    "foot": r"'(?!')",
    "inch": r"\"|''",
}
OTHERS = {
    "km^2": r"sqkm|平方(?:公里|千米|キロ(?:メートル)?)|quadratkilometer",
    "m^2": r"sqm|平方(?:米|メートル)",
    "foot^2": r"sqft",
    "mile^2": r"sqmi",
    "degC": r"(?:(?:°|deg(?:rees?)?\.?) ?(?:c|celsius|centigrade)|celsius|centigrade)",
    "degF": r"(?:(?:°|deg(?:rees?)?\.?) ?(?:f|fahrenheit)|fahrenheit)",
    "K": r"(?:°|deg(?:rees?)?\.?) ?(?:k|kelvin)",
    "degree": DEGREES,
    "percent": r"%|per ?cent|pct",
    "tonne": r"metric tons?",
    "nautical_mile": r"nautical miles?",
    "light_year": r"light[ -]years?",
    "km/h": r"kph|kmh",
    "hour": r"時間|小时",
    "minute": r"分钟?",
    "count": r"people|persons?|inhabitants?|residents?|citizens|souls|individuals|einwohner"
    r"|habitants|habitantes|人|명",
}
# What a symbol means where the wanted unit settles it.
IN_CONTEXT = {"F": "degF", "C": "degC", "m": "minute", "'": "minute", '"': "second"}
# Words that leave a number as it is. Pint would read many of them as units.
HARMLESS = """a about above according across again also although am an and approx approximately are
around as asl at based because but by est estimated for from has he high however in including is it
live long making of on or overall roughly she since so tall that the there they this to total was
were when which while wide with year"""

SIDE = r"(?:(?i:north|south|east|west)|[NSEW])\b"
# No letter continues a unit, but an angle's hemisphere may follow at once.
_ENDS = {"degree": rf"(?![a-z])|(?=(?-i:{SIDE}))"}
_SPELLED = [
    (re.compile(rf"(?:{p})(?:{_ENDS.get(name, '(?![a-z])')})", re.I), name)
    for name, p in (OTHERS | LENGTHS).items()
]
_BEFORE = re.compile(r"(?:(?P<two>square|sq)|cubic|cu)(?:\.? |\.|-)", re.I)
_AFTER = re.compile(
    r"\^?(?P<power>-?[123])(?![\d.,]?\d| ?(?:in\b|\"))| (?:(?P<two>squared?|sq)|cubed)\b", re.I
)
_PER = re.compile(r" ?/ ?(?=[^\W\d])| per ", re.I)


def read_unit(text: str, start: int, wanted: str | None) -> tuple[str | None, int]:
    """Return the unit written at `start`, in Pint's terms, and where it ends."""
    unit, end = _factor(text, start, wanted)
    while unit and (per := _PER.match(text, end)):
        divisor, end = _factor(text, per.end(), None)
        # "300 mg per dose" is 300 mg, where "50 people per km²" is no count.
        fits = wanted and convert(1, source=unit, target=wanted) is not None
        if not (fits and (not divisor or convert(1, source=divisor, target="s"))):
            unit = f"{unit}/({divisor or 'count'})"
    return unit, end


def _factor(text: str, start: int, wanted: str | None) -> tuple[str | None, int]:
    before = _BEFORE.match(text, start)
    place = before.end() if before else start
    for pattern, name in _SPELLED:
        if word := pattern.match(text, place):
            spellings = [name]
            break
    else:
        word = re.compile(r"[^\W\d_]+").match(text, place)
        if not word:
            return None, start
        # "5 in" is a length only where nothing follows.
        is_inch = word[0] == "in" and not re.match(r" \w", text[word.end() :])
        if word[0].lower() in HARMLESS.split() and not is_inch and word[0] != wanted:
            return None, start
        spellings = [word[0], word[0].lower()]
    after = _AFTER.match(text, word.end()) if not before and word[0][-1].isalpha() else None
    mark = before or after
    power = f"^{(after and after['power']) or (2 if mark['two'] else 3)}" if mark else ""
    known = [f"{name}{power}" for name in spellings if parse_unit(name) is not None]
    options = [*known, *filter(None, [IN_CONTEXT.get(word[0])])]
    fitting = (
        name for name in options if wanted and convert(1, source=name, target=wanted) is not None
    )
    unit = next(fitting, known[0] if known else None)
    return unit, (after or word).end() if unit else start

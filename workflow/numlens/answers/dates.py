"""Normalise dates and eras, which would parse as several numbers or a unit."""

import re

MONTH = (
    r"\b(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\b\.?"
)
_DAY = r"(?<![\d.,])(?:[0-2]?\d|3[01])(?:st|nd|rd|th)?\b"
BEFORE_ERA = (
    r"b\.? ?c\.?(?:e\.?)?|before christ|before the common era|v\.? ?chr\.?|av\.? j\.?-?c\.?|a\.c\."
)
COMMON_ERA = r"a\.? ?d\.?|c\.?e\.?|年"
# A date, all but its year.
DATE = re.compile(
    rf"""{_DAY}\.?[ -](?:of\ )?{MONTH},?[ -]?(?=\d)
    | {MONTH}\ (?:{_DAY},?\ (?=\d|a\.?d)|(?=\d{{3}}))
    | (?<![\d.,/-])\d\d?([-/.])\d\d?\1(?=\d{{4}}\b)""",
    re.VERBOSE | re.I,
)
_YEAR_FIRST = re.compile(
    r"(\d{4})(?:([-/.])(?:0?[1-9]|1[0-2])\2\d\d?(?:T[\d:.]+Z?|\b)|年\d\d?月(?:\d\d?日)?)"
)
# With no year, or one of two digits.
_NO_YEAR = re.compile(
    rf"{_DAY} (?:of )?{MONTH}|{MONTH} {_DAY}(?! ?(?:{BEFORE_ERA}|{COMMON_ERA}))", re.I
)
_ERA_FIRST = re.compile(
    r"(?<!\d )\b(b\.?c\.?e?|a\.?d)\.? ?(\d[\d,]*\b)|(?:紀元前|公元前|前)(\d+)年?", re.I
)


def mark_dates(line: str) -> str:
    """Reduce each date to "on YEAR", and put an era that leads its year after it."""
    line = re.sub(r"\b(c|ca|b|d)\.?(?=\d{3})", r"\1 ", line)
    line = _YEAR_FIRST.sub(r"on \1", DATE.sub("on ", line))
    line = _NO_YEAR.sub("that day", line)
    return _ERA_FIRST.sub(lambda era: f"{era[2] or era[3]} {era[1] or 'BC'}", line)

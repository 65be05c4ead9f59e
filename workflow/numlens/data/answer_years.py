"""The year in an answer, which may be a whole date or carry an era."""

import re

from numlens.data.cells import MONTH

_DAY = r"\d\d?(?:st|nd|rd|th)?"
DATE = re.compile(rf"\b(?:{MONTH} {_DAY},?|{_DAY} {MONTH}) \d{{4}}\b")
# What surrounds the year in a date, and numbers that are no year at all.
_NOT_THE_YEAR = re.compile(
    rf"""\b{_DAY}[ -](?:of\ )?{MONTH}-?
    | \b{MONTH}\ {_DAY}\b(?!\ ?(?:b\.?c|a\.?d|c\.?e))
    | (?<![\d.,/-])\d\d?([-/.])\d\d?\1(?:(?=\d{{3}})|\d\d?\b)
    | (?<=\d{{3}})([-/.])\d\d?\2\d\d?\b
    | \b\d[\d,.]*(?:st|nd|rd|th|'?s|\ years?|\ (?:mill|bill)ion)\b""",
    re.VERBOSE,
)
_YEAR = re.compile(
    r"(?<![\w,.])(?P<sign>-)?(?P<digits>\d{1,2},\d{3}|\d+)(?!\d|[,.]\d*[1-9]|,\d)"
    r"(?: ?(?:-|to|or) ?\d+)?(?: ?(?P<era>b\.? ?c\.?e?|a\.? ?d|c\.?e)\b)?"
)


def find_year(line: str) -> float | None:
    """Return the year in a lower-case line, BCE negative. A decade or century gives None."""
    line = re.sub(r"\b(c|ca|ad|b|d)\.?(?=\d)", r"\1 ", line)
    line = re.sub(r"(?<!\d )\b(bce?) (\d+)", r"\2 \1", line)
    found = list(_YEAR.finditer(_NOT_THE_YEAR.sub(" ", line)))
    # A short number gives way to a likelier year, as in "Louis 14 was born in 1638".
    likely = [match for match in found if len(match["digits"]) > 2 or match["era"]]
    for match in likely or found:
        year = float(match["digits"].replace(",", "")[:300])
        return -year if match["sign"] or (match["era"] or "").startswith("b") else year
    return None

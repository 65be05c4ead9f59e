"""Parse numbers and dates in table cells."""

import datetime
import math
import re
import unicodedata
from decimal import Decimal
from typing import Any

from numlens.errors import InputError

MISSING = {"", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", "\\n", "-", "–", "—", "?"}
MISSING |= {".", "..", "...", "…", ":", "--", "n.a.", "unknown"}
ITEM = re.compile(r"(?:https?://www\.wikidata\.org/(?:entity|wiki)/|wd:)?(Q[1-9]\d*)")
MARKS = (".", ",")
MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"

# Minus signs, and the full-width forms that East Asian keyboards type.
_PLAIN = str.maketrans("−–－０１２３４５６７８９．，", "---0123456789.,")
# In a header, letters in brackets are a unit. In a name they must end a word: Benzo[a]pyrene.
_NOTE = r"[†‡]|\[(?:\d{1,3}|(?i:note|nb|fn|n) ?\d{1,2}|[a-z ]+ needed)\]"
NOTES = {
    "header": re.compile(rf"(?<=\S)(?: ?(?:{_NOTE}))+$"),
    "number": re.compile(rf"(?<=\S)(?: ?(?:{_NOTE})|\[[a-z]\])+$"),
    "name": re.compile(rf"(?<=\S)(?: ?(?:{_NOTE}|\[[a-z]\])|(?<=[a-z]{{3}})[*¹²³⁴-⁹]+)+(?= |$)"),
}
# How Wikidata's query service writes an unknown value, a date and a place.
_UNKNOWN = re.compile(r"https?://www\.wikidata\.org/\.well-known/genid/\w+|t\d{4,}|_:\w+")
_INSTANT = re.compile(r"([-+]?\d{4,})-\d\d-\d\dt\d\d:\d\d:\d\dz")
_POINT = re.compile(r"point\((?P<longitude>\S+) (?P<latitude>\S+)\)")
_DAY = r"(?:0?[1-9]|[12]\d|3[01])"
_TIME = r"(?:[t ]\d\d?:\d\d.*)?"
_DATES = [
    re.compile(pattern + _TIME)
    for pattern in (
        rf"\+?(\d{{4}})([-/.])(?:0?[1-9]|1[0-2])\2{_DAY}",
        r"(\d{4})-(?:0[1-9]|1[0-2])",
        # Day first or month first, the year is the same.
        rf"{_DAY}[-/.] ?{_DAY}[-/.] ?(\d{{4}})",
        rf"(?:[a-z]+day, )?(?:{_DAY}(?:st|nd|rd|th|\.)?[- ])?{MONTH},?[- ](\d{{4}})",
        rf"(?:[a-z]+day, )?{MONTH} {_DAY}(?:st|nd|rd|th)?,? (\d{{3,4}})",
        r"(\d{1,4}) ?(?:ad|ce)",
        r"ad ?(\d{1,4})",
    )
]
_NUMBERS = {
    mark: re.compile(
        rf"[-+]?(?:\d+|(?=[{mark}]\d)"
        rf"|[1-9]\d{{0,2}}(?P<gap>[{gap} '’])(?:\d{{2,3}}(?P=gap))*\d{{3}})"
        rf"(?:[{mark}]\d*)?(?:e[-+]?\d+)?"
    )
    for mark, gap in (MARKS, MARKS[::-1])
}


def clean_text(cell: Any) -> str:
    """Return a cell as text, with Unicode (NFC) and white space normalised."""
    if cell is None or (isinstance(cell, float) and math.isnan(cell)):
        return ""
    if isinstance(cell, float) and cell.is_integer():
        cell = int(cell)
    text = unicodedata.normalize("NFC", str(cell))
    return " ".join(text.replace("\u200b", "").replace("\ufeff", "").split())


def without_notes(cell: Any, kind: str = "number") -> str:
    """Return a cell as text, without pasted footnote marks."""
    return NOTES[kind].sub("", clean_text(cell))


def readings(cell: Any, *, unit: str | None, axis: str | None = None) -> dict[str, float]:
    """Return the cell's value under each decimal mark that fits it; empty if it is missing.

    A date gives its year, unless the attribute is known to have another unit.
    """
    text = without_notes(cell).casefold()
    if text in MISSING or _UNKNOWN.fullmatch(text):
        return {}
    if axis and (point := _POINT.fullmatch(text)) and "." in (coordinate := _numbers(point[axis])):
        cell = coordinate["."]
    if isinstance(cell, int | float | Decimal) and not isinstance(cell, bool):
        by_mark = dict.fromkeys(MARKS, float(cell))
    elif (year := _year(cell, text)) is not None:
        if unit not in (None, "year"):
            raise InputError("is a date, and this column is not a year")
        by_mark = dict.fromkeys(MARKS, float(year))
    else:
        by_mark = _numbers(text.translate(_PLAIN))
    if not by_mark or not all(map(math.isfinite, by_mark.values())):
        wanted = "a year or a date with a four-digit year" if unit == "year" else "a plain number"
        raise InputError(f"is not {wanted}. Correct it, or leave the cell empty")
    if unit == "year" and min(by_mark.values()) > 9999:
        raise InputError("is too large for a year. If it is a date's serial number, format it")
    if isinstance(cell, str) and _is_a_list(text, unit):
        raise InputError("looks like several values. Keep one")
    return by_mark


def _is_a_list(text: str, unit: str | None) -> bool:
    """Say whether an apparent decimal is a list of integers, such as 1903,1911."""
    patterns = {
        "year": r"-?\d{4},(?!0+$)\d{3,}|-?\d+[.,][12]\d{3}",
        "count": r"\d{4,},[1-9]\d{3,}",
        None: r"(1[5-9]|20)\d\d,(1[5-9]|20)\d\d",
    }
    return unit in patterns and bool(re.fullmatch(patterns[unit], text))


def _numbers(text: str) -> dict[str, float]:
    by_mark = {}
    for mark, pattern in _NUMBERS.items():
        if match := pattern.fullmatch(text):
            digits = text.replace(match["gap"], "") if match["gap"] else text
            by_mark[mark] = float(digits.replace(mark, "."))
    return by_mark


def _year(cell: Any, text: str) -> int | None:
    if isinstance(cell, datetime.date):
        return cell.year
    if match := _INSTANT.fullmatch(text):
        year = int(match[1])
        return year if year > 0 else year - 1  # its year 0 is 1 BCE
    if match := re.fullmatch(r"(\d{1,5}) ?(?:bce?|b\.c\.(?:e\.)?)", text):
        return -int(match[1])
    return next((int(match[1]) for date in _DATES if (match := date.fullmatch(text))), None)

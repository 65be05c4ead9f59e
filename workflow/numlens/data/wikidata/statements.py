"""Reduce an item's best-ranked statements to one number, or raise Unusable."""

import math
import re
from collections.abc import Sequence

from numlens.data.wikidata.service import Row
from numlens.units import convert

EARTH, JULIAN, NO_UNIT = "Q2", "Q1985786", "Q199"
YEAR_PRECISION, DAY_PRECISION = 9, 11
# The units to which Wikidata normalises.
SI_UNITS = {
    "Q11573": "m",
    "Q25343": "m**2",
    "Q25517": "m**3",
    "Q11570": "kg",
    "Q11574": "s",
    "Q11579": "K",
    "Q182429": "m/s",
    "Q25236": "W",
    "Q25269": "J",
    "Q44395": "Pa",
    "Q39369": "Hz",
    "Q844211": "kg/m**3",
    "Q794261": "m**3/s",
}
# Units that Wikidata does not normalise, or by another factor than Pint's: its year has 365 days.
ENTERED_UNITS = {
    "Q25267": "degC",
    "Q42289": "degF",
    "Q11229": "percent",
    "Q181011": "permille",
    "Q28390": "degree",
    "Q577": "year",
    "Q1092296": "year",
    "Q24564698": "year",
    "Q5151": "month",
    "Q23387": "week",
    "Q573": "day",
}
# Figures this close are one figure, entered twice or in two units.
SAME_QUANTITY, SAME_DEGREES = 1e-3, 0.1


class Unusable(Exception):
    """The statements give no single value. The message is the reason for the drop table."""


def year(rows: Sequence[Row]) -> float:
    """Return the year in the calendar it was entered in, BCE negative with no year zero."""
    known = _keep(rows, "unknown or no value", ["time" in row for row in rows])
    precise = [int(row["precision"]) >= YEAR_PRECISION for row in known]
    years = {_year(row) for row in _keep(known, "less precise than a year", precise)}
    if len(years) > 1:
        raise Unusable("conflicting values")
    return years.pop()


def quantity(
    rows: Sequence[Row], *, unit: str | None, wikidata_unit: str | None, today: str = "9999-12-31"
) -> float:
    """Return the latest figure for the whole item, in `unit`. One after `today` is a projection."""
    rows = _keep(rows, "unknown or no value", ["amount" in r or "siAmount" in r for r in rows])
    rows = _keep(rows, "figure for a part only", ["part" not in row for row in rows])
    now = _date(today) or ()
    rows = _keep(rows, "projection only", [(_date(r.get("asOf", "")) or ()) <= now for r in rows])
    dated = [
        (_date(row.get("asOf", "")) or (-math.inf,), amount)
        for row in rows
        if (amount := _amount(row, unit, wikidata_unit)) is not None
    ]
    if not dated:
        raise Unusable("unit cannot be converted")
    latest = max(date for date, _ in dated)
    amounts = sorted(amount for date, amount in dated if date == latest)
    if not math.isclose(amounts[0], amounts[-1], rel_tol=SAME_QUANTITY):
        raise Unusable("conflicting values")
    return amounts[0]


def coordinate(rows: Sequence[Row], axis: str) -> float:
    rows = _keep(rows, "unknown or no value", ["globe" in row for row in rows])
    points = sorted((float(row["latitude"]), float(row["longitude"])) for row in rows)
    if any(math.dist(points[0], point) > SAME_DEGREES for point in points):
        raise Unusable("conflicting values")
    latitude, longitude = points[0]
    return latitude if axis == "latitude" else math.remainder(longitude, 360)


def off_earth(rows: Sequence[Row]) -> bool:
    return any(row.get("globe", EARTH) != EARTH for row in rows)


def _keep(rows: Sequence[Row], reason: str, usable: list[bool]) -> list[Row]:
    if not any(usable):
        raise Unusable(reason)
    return [row for row, keep in zip(rows, usable, strict=True) if keep]


def _amount(row: Row, unit: str | None, wikidata_unit: str | None) -> float | None:
    if wikidata_unit or unit in (None, "count"):
        return float(row["amount"]) if row.get("unit") == (wikidata_unit or NO_UNIT) else None
    if row.get("unit") in ENTERED_UNITS:
        return convert(float(row["amount"]), source=ENTERED_UNITS[row["unit"]], target=str(unit))
    for amount, item in (("siAmount", "siUnit"), ("amount", "unit")):
        if row.get(item) in SI_UNITS:
            return convert(float(row[amount]), source=SI_UNITS[row[item]], target=str(unit))
    return None


def _date(text: str) -> tuple[float, ...] | None:
    """Parse by hand, as `datetime` has no year 0 or below."""
    match = re.match(r"([-+]?\d+)-(\d\d)-(\d\d)", text)
    return tuple(map(int, match.groups())) if match else None


def _year(row: Row) -> float:
    date = _date(row["time"])
    if date is None:
        raise Unusable("unreadable date")
    number = date[0]
    if row["calendar"] == JULIAN and int(row["precision"]) >= DAY_PRECISION:
        number = _julian_year(*date)  # the RDF holds these converted to Gregorian
    return number if number > 0 else number - 1  # RDF's year 0 is 1 BCE


def _julian_year(year: float, month: float, day: float) -> float:
    """Return the Julian year of a Gregorian date, which differs for a few days each winter."""
    march_year = year - 1 if month < 3 else year
    lead = march_year // 100 - march_year // 400 - 2  # days that the Gregorian date is ahead
    if month == 1 and day <= lead:
        return year - 1
    days_left = {11: 61, 12: 31}.get(int(month), math.inf) - day
    return year + 1 if days_left < -lead else year

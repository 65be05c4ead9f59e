"""Detect impossible values, missing-value codes and summary rows."""

import math
import re
from collections import Counter
from collections.abc import Container, Iterator, Mapping, Sequence

Values = Mapping[int, float]  # one attribute's, under the row's number

LIMITS = {"latitude": (-90, 90), "longitude": (-180, 180)}
SUMMARY_NAMES = {"total", "totals", "grand total", "subtotal", "sum", "average", "mean", "median"}
_CODE = re.compile(r"-?(9{2,}(\.9+)?|8{4,}|7{4,})|-9|-1|-3276[78]|32767|65535|-?214748364[78]")
_HUGE_CODES = (1e20, 1e30, 9.96921e36, 3.40282e38)  # of climate and raster formats


def impossible(values: Values, *, unit: str | None, axis: str | None) -> tuple[int, str] | None:
    """Return the first out-of-range row, and why."""
    # A count of change, such as net migration, has many negative values.
    unsigned = unit == "count" and len({value for value in values.values() if value < 0}) < 3
    low, high = LIMITS.get(axis or "", (0 if unsigned else -math.inf, math.inf))
    why = f"is no {axis}, which lies within ±{high}" if axis else "is a negative count"
    return next(((row, why) for row, value in values.items() if not low <= value <= high), None)


def missing_code(values: Values, *, unit: str | None, real: Container[float]) -> int | None:
    """Return a row whose value is an outlier that looks like a missing-value code."""
    counts = Counter(values.values())
    codes = {value for value in counts if _is_code(value) or (value == 0 and unit == "year")}
    others = [value for value in counts if value not in codes]
    low, high = min(others, default=math.nan), max(others, default=math.nan)
    commonest = max((counts[value] for value in others), default=0)
    for code in sorted(code for code in codes if code not in real):
        long, count, gap = (
            abs(code) >= 7777 or code <= -999,
            counts[code],
            max(low - code, code - high),
        )
        far = gap > high - low or code < 0 < low or code == 0
        if long:
            alone = code < 0 <= low or (far and (code < 0 or len(others) >= 10))
            stands_out = alone or (count > 1 and gap > 0) or count > max(2, commonest)
        else:
            stands_out = far and count > 1
        if stands_out:
            return next(row for row, value in values.items() if value == code)
    return None


def summary_rows(
    names: Mapping[int, str], columns: Sequence[Values], identified: Container[int]
) -> Iterator[int]:
    """Yield subtotal rows, and summary rows at either end, found by name or value."""
    bare = {row: re.sub(r"( \(.*\))?:?$", "", name.casefold()) for row, name in names.items()}
    inner = {row for row in names if re.fullmatch("(sub-?|grand )total", bare[row])}
    yield from inner
    rows = [row for row in names if row not in inner]
    for end in (-1, 0):
        while rows:
            row = rows[end]
            # A published total is rounded, and may count parts that the table leaves blank.
            slack = 0.05 if re.match(r"(totals?|all|world|overall|sum)\b", bare[row]) else 1e-6
            named = bare[row] in SUMMARY_NAMES and row not in identified
            if not (named or any(_is_sum(column, row, rows, slack) for column in columns)):
                break
            yield rows.pop(end)


def _is_sum(column: Values, row: int, rows: list[int], slack: float) -> bool:
    parts = [column[other] for other in rows if other != row and other in column]
    enough = sum(part > 0 for part in parts) >= 10 and min(parts) >= 0
    return enough and math.isclose(column.get(row, 0), sum(parts), rel_tol=slack)


def _is_code(value: float) -> bool:
    huge = any(math.isclose(abs(value), code, rel_tol=1e-5) for code in _HUGE_CODES)
    return huge or bool(_CODE.fullmatch(f"{value:.15g}"))

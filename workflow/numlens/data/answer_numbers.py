"""Numbers in running text, with their separators, signs and scale words."""

import math
import re

SCALES = {"hundred": 1e2, "thousand": 1e3, "lakh": 1e5, "million": 1e6, "crore": 1e7}
SCALES |= {"billion": 1e9, "trillion": 1e12, "k": 1e3, "mn": 1e6, "mln": 1e6, "bn": 1e9}
WORDS = {"a quarter of a": 0.25, "half a": 0.5, "a": 1, "one": 1, "two": 2, "three": 3, "four": 4}
WORDS |= {"five": 5, "six": 6, "seven": 7, "eight": 8, "nine": 9, "ten": 10}

_SCALE = "|".join(SCALES)
_DIGITS = r"\d{1,3}(?: \d{3})+(?![\d,])(?:\.\d+)?|\d+(?:[.,']\d+)*|\.\d+"
_SPELLED = rf"\b(?:{'|'.join(list(WORDS)[3:])}|eleven|twelve|\w+teen|\w+ty|{_SCALE})\b"
NUMBER = re.compile(
    rf"(?<![\w.,^])(?P<sign>-|minus |negative )?"
    rf"(?:(?P<digits>{_DIGITS})|(?P<word>{'|'.join(WORDS)})(?= (?:{_SCALE})\b))"
    r"(?:(?:e| ?[x×*] ?10 ?\^ ?\{?)(?P<power>[-+]?\d+)\}?)?"
    rf"(?: ?(?:-|to|and) ?(?:{_DIGITS}))?"  # the end of a range carries the scale and the unit
    rf"(?P<scale>(?:[ -]?(?:{_SCALE})s?\b)*)"
)


def number_value(match: re.Match[str], *, scaled: bool = True) -> float | None:
    """Return the value of a `NUMBER`, or None if it is malformed or only part of a longer one."""
    before, after = match.string[: match.start()], match.string[match.end() :]
    spelled_on = re.match(rf" (?:and )?{_SPELLED}", after) if match["scale"] else None
    spelled_before = re.search(r"(?:ty|ters? of|and)[ -]$", before) if match["word"] else None
    if spelled_on or spelled_before or re.match(r" ?[/*×+] ?\d", after):
        return None
    digits = re.sub("[ ']", "", match["digits"] or str(WORDS[match["word"]]))
    if re.fullmatch(r"[1-9]\d{0,2}(,\d{2,3})*,\d{3}(\.\d+)?", digits):
        digits = digits.replace(",", "")
    elif re.fullmatch(r"[1-9]\d{0,2}((\.\d{3}){2,}(,\d+)?|\.\d{3},\d+)|\d+,\d\d?|0,\d+", digits):
        digits = digits.replace(".", "").replace(",", ".")
    if not re.fullmatch(r"\d*\.?\d+", digits):
        return None
    scale = math.prod(SCALES[word] for word in re.findall(_SCALE, match["scale"])) if scaled else 1
    value = float(f"{digits}e{match['power'] or 0}") * scale
    return float(f"{-value if match['sign'] else value:.15g}")

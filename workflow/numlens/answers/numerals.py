"""Parse numerals in digits, words and CJK, with separators, fractions and multipliers."""

import math
import re
from collections.abc import Iterable

_ONES = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen "
_ONES += "fifteen sixteen seventeen eighteen nineteen"
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
WORDS: dict[str, float] = {word: value for value, word in enumerate(_ONES.split())}
WORDS |= {word: 10 * value for value, word in enumerate(_TENS.split(), 2)}
WORDS |= {character: value for value, character in enumerate("〇一二三四五六七八九")}
WORDS |= {"零": 0, "两": 2, "兩": 2}
PARTS = {"half": 1 / 2, "third": 1 / 3, "quarter": 1 / 4, "fourth": 1 / 4, "tenth": 1 / 10}

_SPELLINGS = {
    12: "dozen",
    1e2: "hundred 百 백",
    1e3: "thousand tausend thsd 千 천",
    1e4: "万 萬 만",
    1e5: "lakh lakhs lac lacs लाख",
    1e6: "million millions millionen millones milioni milhões mio mln mn млн",
    1e7: "crore crores cr करोड़",
    1e8: "億 亿 억",
    1e9: "billion bn bln milliard milliards milliarde milliarden mrd mld млрд",
    1e12: "trillion tn trn",
}
SCALES = {word: scale for scale, words in _SPELLINGS.items() for word in words.split()} | {"十": 10}


def _any_of(words: Iterable[str]) -> str:
    """Return a pattern for these words. Latin ones must be whole, but CJK has no spaces."""
    ordered = sorted(words, key=len, reverse=True)
    patterns = (w if w >= "\u3000" else rf"(?<![a-z]){w}(?![a-zà-ÿа-я])" for w in ordered)
    return f"(?:{'|'.join(patterns)})"


_WORD, _SCALE, _PART = _any_of(WORDS), _any_of(SCALES), rf"(?:{'|'.join(PARTS)})s?\b"
_CJK_SCALE = "[十百千万萬億亿백천만억]"
_DIGITS = (
    r"(?:\d{1,3}(?: \d{3})+(?!\d|,\d{3})(?:[.,]\d+)?|\d+(?:[.,]\d+|['_]\d{3}(?![\d\"]))*|\.\d+)"
)
_POWER = r"(?:e| ?[x*] ?10\^|\^)[-+]?\d+"
_FRACTION = r"(?:\d+[ -])?\d+/\d+"
_FIGURE = rf"(?:{_FRACTION}|{_DIGITS}(?:{_POWER})?)"
_SHARE = rf"(?:(?:a|one|two|three)[ -]{_PART}|half\b)"
_FIRST = rf"(?:{_FIGURE}|{_SHARE}|{_WORD}|(?:a )?{_SCALE})"
_NEXT = (
    rf"(?: and {_SHARE}|(?: of)?(?: a)?[ -]?{_SCALE}|(?: point| oh)?[ -]?{_WORD}"
    rf"|(?<=[a-z])(?:,| and) {_WORD}|(?<=[a-z]),? {_DIGITS}(?= ?{_SCALE})"
    rf"|(?<={_CJK_SCALE}) ?{_DIGITS})"
)
NUMBER = re.compile(
    rf"(?<![a-z\d^])(?<!\d[.,])(?P<sign>(?<![\w°%)])-|minus |negative |マイナス|负)?"
    rf"(?P<numeral>{_FIRST}{_NEXT}*)",
    re.I,
)
_ATOM = re.compile(
    rf"(?P<figure>{_FIGURE})|(?P<share>{_SHARE})|(?P<word>{_WORD})|(?P<scale>{_SCALE})|point|oh"
)


def number_value(match: re.Match[str], *, scaled: bool = True) -> float | None:
    """Return the value of a `NUMBER`, or None if it is malformed or could be read in two ways."""
    atoms = [(atom.lastgroup, atom[0]) for atom in _ATOM.finditer(match["numeral"].lower())]
    opens_with_a_scale = atoms[0][0] == "scale" and atoms[0][1].isascii()
    if opens_with_a_scale and not match["numeral"].lower().startswith("a "):
        return None  # as in "several million"
    if {"figure", "word"} <= {kind for kind, text in atoms if text.isascii()}:
        return None  # nobody writes one number half in digits and half in words
    try:
        value = _spoken_digits(atoms) or _total(atoms if scaled else atoms[:1])
    except (ArithmeticError, ValueError):
        return None
    return float(f"{-value if match['sign'] else value:.15g}") if math.isfinite(value) else None


def _spoken_digits(atoms: list[tuple[str | None, str]]) -> float | None:
    """Read years as they are said: nineteen twelve, nineteen oh five, 一九一二."""
    values = [WORDS.get(text, 0 if text == "oh" else math.nan) for _, text in atoms]
    if len(atoms) > 2 and all(value < 10 for value in values) and not atoms[0][1].isascii():
        return float("".join(map(str, values)))
    if len(atoms) > 1 and 10 <= values[0] <= 20 and (values[1] >= 10 or atoms[1][1] == "oh"):
        return 100 * values[0] + _total([atom for atom in atoms[1:] if atom[1] != "oh"])
    return None


def _total(atoms: list[tuple[str | None, str]]) -> float:
    """Sum a numeral's terms, each a value and the next one's limit: a million after 2 million."""
    terms: list[tuple[float, float]] = []
    place = 0.0  # of the next digit after "point"
    for kind, text in atoms:
        if kind == "scale":
            scale, below = SCALES[text], list[float]()
            while terms and terms[-1][1] < scale:
                below.append(terms.pop()[0])
            value, room, place = (sum(below) if below else 1) * scale, scale, 0
        elif text == "point":
            place = 0.1
            continue
        elif kind == "word" and place:
            value, room, place = WORDS[text] * place, place, place / 10
        elif kind == "word":
            if text in "零〇" and terms:  # it only holds a place
                continue
            value, room = WORDS[text], 10 if WORDS[text] >= 20 else 1
        elif kind == "share":
            count, _, part = text.replace("-", " ").rpartition(" ")
            whole = terms[-1][1] if terms else 1  # "a million and a half"
            value, room = WORDS.get(count, 1) * PARTS[part.removesuffix("s")] * whole, 0
        else:
            value, room = _figure(text), 1
        if terms and value >= terms[-1][1]:
            raise ValueError("Two numbers, side by side.")
        terms.append((value, room))
    # 1万2 is 12,000 in Chinese and 10,002 in Japanese.
    if len(atoms) > 2 and atoms[-2][1] in "百千万萬億亿" and terms[-1][0] < 10:
        raise ValueError("A lone last digit.")
    return sum(value for value, _ in terms)


def _figure(text: str) -> float:
    if fraction := re.fullmatch(r"(?:(\d+)[ -])?(\d+)/(\d+)", text):
        whole, above, below = (int(part or 0) for part in fraction.groups())
        common = above < below and below in (2, 3, 4, 5, 6, 8, 10, 16)
        reduced = math.gcd(above, below) == 1 and above < 1000 and 1 < below < 100
        if not (common or reduced) or text in ("24/7", "9/11") or re.search(r"\b0", text):
            raise ValueError("A date, or two alternatives.")
        return whole + above / below
    digits, mark, power = [*re.split(r"(e| ?[x*] ?10\^|\^)", text), "", "0"][:3]
    if (mark == "^" and digits != "10") or digits.startswith("00"):
        raise ValueError("A power, a footnote, or the end of another number.")
    digits = "1" if mark == "^" else digits
    if re.fullmatch(r"(?!0)\d{1,3}((,\d{3})+|(,\d\d)+,\d{3})(\.\d+)?", digits):
        digits = digits.replace(",", "")
    elif re.fullmatch(
        r"(?!0)\d{1,3}((\.\d{3}){2,}(,\d+)?|[. ]\d{3},\d+)|[\d ]+,\d\d?|0,\d+", digits
    ):
        digits = digits.replace(".", "").replace(",", ".")
    return float(re.sub("[ '_]", "", digits) + f"e{power}")

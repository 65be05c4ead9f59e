"""Plain text as LaTeX, and how wide it will be."""

import re
import unicodedata

SYMBOLS = {
    **{char: f"\\{char}" for char in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    '"': "''",
    "`": "{`}",  # after ! or ? it would make a ligature
    "–": "--",
    "—": "---",
    "‘": "{`}",
    "’": "'",
    "“": "{``}",
    "”": "''",
    "…": r"\dots{}",
    "<": "$<$",
    ">": "$>$",
    "|": "$|$",
    "−": "$-$",
    "±": r"$\pm$",
    "×": r"$\times$",
    "·": r"$\cdot$",
    "→": r"$\to$",
    "²": "$^2$",
    "³": "$^3$",
    "°": r"$^\circ$",
    "µ": r"$\mu$",
    "†": r"$^\dagger$",
    "‡": r"$^\ddagger$",
}
# The accents and letters that pdflatex sets in any font encoding.
ACCENTS = "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327"
LETTERS = "ßæÆøØœŒłŁ"
GLYPH = r"\numlensglyph"
# XeLaTeX and LuaLaTeX set any character. pdflatex would stop, so it prints the code point.
GLYPH_DEFINITION = rf"\providecommand{{{GLYPH}}}[2]{{\ifdefined\Umathcode#1\else[U+#2]\fi}}"

# Of Computer Modern, in ems, at the size of a footnote.
WIDTHS = {" ": 0.36} | {
    char: width
    for chars, width in (
        (".,:;'|[]il!", 0.3),
        ("fjrstI()-²³°†‡", 0.42),
        ("cez", 0.48),
        ("bdhknpquvxy", 0.59),
        ("ABCDEFGHKLNOPQRSTUVXYZw−±×<>&", 0.8),
        ("mMW%→—…", 1.0),
    )
    for char in chars
}


def escaped(text: str) -> str:
    """Return LaTeX that prints this text on one line, whatever it holds."""
    plain = " ".join(unicodedata.normalize("NFC", text).split())
    latex = "".join(map(_character, re.sub(r"-(?=-)", "-\0", plain.replace("\0", ""))))
    # At the start of a row, the line break before it would take these for its own arguments.
    return f"{{}}{latex}" if latex.startswith(("[", "*", "(")) else latex


def ems(text: str) -> float:
    """Estimate the width of this text."""
    return sum(WIDTHS.get(char, 4.5 if GLYPH in _character(char) else 0.54) for char in text)


def _character(char: str) -> str:
    if char == "\0":  # between two hyphens, which would become a dash
        return "{}"
    if char in SYMBOLS:
        return SYMBOLS[char]
    if unicodedata.category(char).startswith("C"):
        return ""
    base, *marks = list(unicodedata.normalize("NFD", char))
    accented = ord(char) < 0x180 and base.isascii() and set(marks) <= set(ACCENTS)
    return char if accented or char in LETTERS else f"{GLYPH}{{{char}}}{{{ord(char):04X}}}"

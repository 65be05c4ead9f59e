"""Strip LaTeX, Markdown and typography from around a line's numbers."""

import re
import unicodedata
from typing import Any

from numlens.units import CURRENCY_SIGNS

CURRENCY_CODES = "|".join(" ".join([*CURRENCY_SIGNS.values(), "CHF"]).split())
BOXED = re.compile(r"\\boxed\s*\{((?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*)\}")
_RAISED = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻⁺", "0123456789-+")
_PLAIN = str.maketrans("−–—‐‑′’″”⁄٬٫、。×·÷", "-----''\"\"/,.,.**/", "\u200b\ufeff`")
_CURRENCY = rf"[A-Z]{{0,2}}[$€£¥₹]|{CURRENCY_CODES}"
_IN_BRACKETS = r"([$€£¥₹]?) ?\(([$€£¥₹]?)(\d[\d,.]*(?:%| \w+illion| thousand)?)\)"


def _as_decimal(fraction: re.Match[str]) -> str:
    whole, above, below = (int(part or 0) for part in fraction.groups())
    return f"{whole + above / below:.12f}"


# (pattern, replacement), applied in order.
_MARKUP: list[tuple[str, Any]] = [
    (r"<<[^<>]*>>", ""),  # a calculator's note
    (r"<sup>(.*?)</sup>", r"^\1"),
    (r"</?[a-z]+>|(?<=[\w.%)*]) ?\[\^?(?:\d\d?|[a-z]|citation needed)\]", ""),
    (r"\[([^\]]*)\]\([^)]*\)", r"\1"),
    (r"\{([,.])\}", r"\1"),
    (r"\\!", ""),
    (r"\^\{?\\circ\}?|\\(?:text)?degree\b", "°"),
    (r"(?:(?<![\d.])(\d+) ?)?\\[dt]?frac\s*\{(-?\d{1,15})\}\s*\{([1-9]\d{0,14})\}", _as_decimal),
    (r"\\[dt]?frac\s*\{([^{}]*)\}\s*\{([^{}]*)\}", r"(\1)/(\2)"),
    (r"\\(?:times|cdot)", "*"),
    (r"(?<=\d)x(?=\d)", "*"),
    (r"\\div", "/"),
    (r"\\approx", "≈"),
    (r"\\\$", "$"),
    (r"\\pm", "±"),
    (r"\\%", "%"),
    (
        r"\\(?:text|math|operatorname)\w*|\\(?:sim|quad|left|right|rm|bf)\b|\\[,;: ()\[\]]",
        " ",
    ),
    (r"\^\s*\{\s*([-+]?\d+)\s*\}", r"^\1"),
    (r"[{}]", " "),
    (r"\$+(?=[^$]*\$)([^$]*)\$+(?![\d.]*\d| ?-?\d)", r" \1 "),
    (r'(?<![\w"])"(\S*\d)"', r"\1"),  # where the closing quote would be inches
    (r"(?<=\d) ?: ?1(?![\d:]|[.,]\d)", ""),  # a ratio to one
    (r"(?<=\b10)\*\*(?=-?\d)", "^"),
    (r"(?<=\S )\*(?= )", "·"),  # which multiplies, where any other star gives emphasis
    (r"(?<![\d)] )(?<![\d)])\*+|\*+(?! ?[\d(])|(?<!\d)_+|_+(?!\d)|\*\*", ""),
    (r"\s+", " "),
    ("·", "*"),
    (r" (?=\^)|^ ?(?:#+|•) ", ""),
    # A multiplier, era or unit goes beside its number, from "2.5 €m" or "214 (in thousands)".
    (rf"(-?\d[\d,.]*) ?({_CURRENCY})[ ']?(?i:(m|bn|k|thousand|[mb]illion))\b", r"\2 \1 \3"),
    (r"(?<=\d) \((?:\w+ )?in (thousand|[mb]illion)s\b[^)]*\)", r" \1"),
    (r"(?<=\d) \((B\.?C\.?E?\.?|thousand|[mb]illion|in [a-z ]+)\)", r" \1"),
    # Accountants write a loss in brackets. After other words, those hold an aside.
    (
        rf"((?:\b(?:is|was|be|of|by)|[:=|]) |(?=[$€£¥₹])|^(?=\S+(?: [a-z]+)?$)){_IN_BRACKETS}",
        r"\1-\2\3\4",
    ),
    # A sign before a currency belongs to the number, unless it subtracts from another.
    (rf"(?<![\w)])(?<![\d)] )(?:-|minus |negative )({_CURRENCY}) ?(?=\.?\d)", r"\1 -"),
]


def plain_line(line: str) -> str:
    """Return one line of a reply in the characters that the number grammar knows."""
    # Normalising alone would turn 10⁶ into 106, 1½ into 11/2, and a false ° into o.
    line = re.sub("[⁰¹²³⁴-⁹⁻⁺]+", lambda raised: "^" + raised[0].translate(_RAISED), line)
    line = re.sub("(?=[¼-¾⅐-⅞])", " ", line).replace("º", "°").replace("˚", "°").translate(_PLAIN)
    line = unicodedata.normalize("NFKC", line).translate(_PLAIN)
    for pattern, replacement in _MARKUP:
        line = re.sub(pattern, replacement, line)
    return line.strip()

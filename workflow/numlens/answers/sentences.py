"""A reply as a list of plain sentences, each with the values that it arrives at."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from numlens.answers.markup import plain_line
from numlens.answers.quantities import quantities
from numlens.answers.statements import Unreadable, stated_values

_ABBREVIATIONS = "Mr Mrs Ms Dr St Mt Jr Sr No approx est ca vs sq ft Inc Co".split()  # noqa: SIM905
_BREAK = re.compile(
    "".join(rf"(?<!\b{word}\.)" for word in _ABBREVIATIONS)
    + r"(?<!\b[A-Za-z]\.)(?<=[.!?]) (?=[A-Z$])|[,;] (?:and )?(?=(?:so|therefore|thus|hence)\b)"
    + r"| (?=so (?:s?he|they|it|the|there|we|you)\b)|,? (?=because\b.*=)"
)
_STEP = re.compile(r"^\W*(?:step|part|method|option) (?:\d+|one|two|three)\b[:.)]?", re.I)
_ITEM = re.compile(r"^(\d\d?)[.)] (?=\S)")
_EQUALS = re.compile(r"(?<=\S) ?≈|\bequals\b|\bis equal to\b")
# A sum in words, or with its result in words: "12 plus 30 is 42", "20% of 210 gives 42".
_SUM_IS = re.compile(
    r"((?:\d ?[-+*/x] ?|\d (?:plus|minus|times|divided by|multiplied by) |\d ?% of )\$?\d[\d.,]*)"
    r",? (?:which )?(?:is|gives|makes|leaves|yields)(?: us| you)?(?= \$?-?\d)"
)
# All up to the last equals sign that is not in brackets.
_LEFT_SIDE = re.compile(r"^(?:[^()]|\((?:[^()]|\([^()]*\))*\))*=")
_NAMED_IN_PASSING = re.compile(r"[^=]*\d [^=]* [A-Z]=")  # as in "12 strings tuned to A=440 Hz"
# After a sum's result, what only says what that is for, as in "= 18 dollars in 3 days".
_QUALIFIER = re.compile(
    r"(?<=\S) (?:in|for|per|after|over|on|at|from|to (?=[a-z])|with|when|if|of the|than|because)"
    r" ?\b.*"
)
_OPENING = re.compile(
    r"\W*?(?:(?:about|around|approximately|roughly|exactly|nearly|over|in|c\.) )*(?:[$€£¥₹] ?)?",
    re.I,
)
_REST_OF_A_BARE_ANSWER = re.compile(r"(?: [^\W\d]+){0,2} ?(?:\([^()]*\)?)?[.!\"']*")
REASON_GIVEN = re.compile(r",? (?:because|since|as|which|but)\b.*|[,;:] (?=[a-z]).*| - .*")


@dataclass(frozen=True)
class Sentence:
    text: str
    values: list[float]  # of a sum, its result alone
    fault: str  # why its numbers cannot be read, if they cannot
    is_sum: bool
    is_bare: bool  # whether it is one quantity and little else
    finished: bool

    @property
    def has_numbers(self) -> bool:
        return bool(self.values or self.fault)


def plain_sentences(reply: str) -> list[str]:
    """Split a reply, without its markup and the numbers of its steps."""
    lines = [_STEP.sub("", plain_line(line)).strip() for line in reply.splitlines()]
    items = [item[1] for line in lines if (item := _ITEM.match(line))]
    if items[:2] == ["1", "2"] or (items == ["1"] and len(list(filter(None, lines))) > 1):
        lines = [_STEP.sub("", _ITEM.sub("", line)) for line in lines]
    return [sentence for line in lines for sentence in _split(line)]


def _split(line: str) -> Iterator[str]:
    if line.startswith("1. "):  # the start of a list, or the whole answer
        yield line
    else:
        yield from filter(None, map(str.strip, _BREAK.split(line)))


def read_sentence(text: str, unit: str | None, axis: str | None, *, finished: bool) -> Sentence:
    """Return a plain sentence with the values that it arrives at, in `unit`."""
    worked = _SUM_IS.sub(r"\1 =", _EQUALS.sub(" =", text))
    left_side = None if _NAMED_IN_PASSING.match(worked) else _LEFT_SIDE.match(worked)
    result = worked[left_side.end() :].strip() if left_side else text
    values, fault = list[float](), ""
    try:
        values = stated_values(result, unit, finished=finished, axis=axis)
        if left_side and len(values) > 1:
            values = stated_values(_QUALIFIER.sub("", result), unit, axis=axis)
    except Unreadable as error:
        fault = str(error)
    is_bare = len(values) == 1 and not left_side and _is_bare(text, unit)
    return Sentence(text, values, fault, bool(left_side), is_bare, finished)


def after_opening_number(text: str, unit: str | None) -> str | None:
    """Return what follows the quantity that a text opens with, or None if it opens otherwise."""
    first = next(quantities(text, unit), None)
    return text[first.end :] if first and _OPENING.fullmatch(text[: first.start]) else None


def _is_bare(text: str, unit: str | None) -> bool:
    rest = after_opening_number(text, unit)
    return rest is not None and bool(_REST_OF_A_BARE_ANSWER.fullmatch(rest))

"""Extract a reply's answer by rule, where it is unambiguous."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from numlens.answers.endings import NEXT_QUESTION, after_reasoning
from numlens.answers.markup import BOXED
from numlens.answers.mentions import Mention, Wanted, mentions
from numlens.answers.values import CUT_OFF, NO_NUMBER, SEVERAL, UNKNOWN_UNIT

REASONING_OPEN, REFUSED = "reasoning that does not end", "a refusal"

_SENTENCE = r"(?:[^\n.!?]|(?:(?<=\b[a-zA-Z])|(?<=deg))\.|[.!?](?![ *]+(?-i:[A-Z]))(?!\n))*+"
_ANSWER_LINE = re.compile(
    r"(?:(?:^|(?<=[.!?] ))[\W_]*?(?:(?:so|therefore|thus|hence|I think|I believe),? )?"
    r"(?:the |my )?\**(?:final |correct )?answer\**(?: to [^.:=?\d\n]{0,60}?)?"
    r"(?: is\b| would be\b|:| =| ?$)"
    r"|^ *A(?: \([^)\n]*\))? ?:|<answer>|^ *####(?= *[-−$€£]*\d[\d.,/]*[ %\w]{0,12}$))"
    rf"(?:[\s:*]*\n)?(?:(?:\\\[|\$\$)\s*)?(?P<said>{_SENTENCE})",
    re.I | re.M,
)
_JSON_FIELD = r'"(?:%s)"\s*:\s*(?P<said>"[^"\n]*"|[^\s,}\]]+)'
# The first may stand anywhere, and the others only in a reply that is JSON from its start.
_ANSWER_FIELDS = [
    re.compile(_JSON_FIELD % keys, re.I)
    for keys in (
        r"(?:final.?)?answer",
        "result|value|amount|total",
        r'(?![^"]*(?:confidence|probability|score|status|code|id|number)")[^"]+',
    )
]
_UNIT_FIELD = re.compile(_JSON_FIELD % "units?|scale", re.I)
_BOLD = re.compile(r"\*\*(?=\S)([^\n]+?)(?<=\S)\*\*")
_OPENING = re.compile(rf"\s*(?!1[.)] )(?P<said>{_SENTENCE})(?:[.!]? *\n|[.!] )")
_REASON = re.compile(r",? (?:because|since|which)\b|[,;] (?!but|or)[a-z]| - ")
_NEXT_ITEM = re.compile(r"[^,;]*[,;] *-?")  # between two numbers, as in "1, 2, 3"
_RETRACTION = re.compile(
    r"\b(?:wait|actually|correction|oops|second thoughts?|my mistake|recalculat)", re.I
)
_REFUSAL = re.compile(
    r"^\W*(?:unknown|n/a|none|no idea)\W*$|\bnot enough information"
    r"|\bI do(?: not|n['’]t) (?:know|have (?:access|the|enough|any|your|that))\b"
    r"|\bI(?:(?: am|['’]m) (?:unable|not able)| could(?: not|n['’]t)| won['’]t)\b"
    r"|\b(?:I can(?: ?not|['’]t)(?! agree| confirm)|can(?:not|['’]t) be (?:determin|calculat)ed)\b",
    re.I | re.M,
)


class Answer(NamedTuple):
    """A reply's answer, and the rule that found it, or else why it has none."""

    mention: Mention | None
    read_by: str = ""
    reason: str = ""

    @property
    def value(self) -> float | None:
        return self.mention.value if self.mention else None


def parse_answer(
    text: str, unit: str | None = None, *, finished: bool = True, axis: str | None = None
) -> float | None:
    """Return a reply's answer in `unit`, or None if no rule makes one certain.

    Args:
        text: The reply. Its reasoning blocks, and any further question, are left out.
        unit: What the value is converted to. A bare number is taken to be in it.
        finished: False if the token limit ended the reply, which may then lack its answer.
        axis: "latitude" or "longitude", to take one out of a pair of coordinates.
    """
    return read_answer(text, Wanted(unit, axis), finished=finished).value


def read_answer(
    text: str, wanted: Wanted, *, finished: bool = True, forced: bool = False
) -> Answer:
    """As `parse_answer`, with the rule, the place in the text, or the reason for no answer.

    A `forced` reply was made to begin with a number, and stopped at the end of its sentence.
    """
    if (reply := answering_part(text)) is None:
        return Answer(None, reason=REASONING_OPEN)
    finished = finished or len(reply) < len(text)
    for rule, said in _declared(reply, wanted, finished=finished):
        if any(mention.value is not None or mention.fault for mention in said):
            answer = only_value(said, rule)
            return Answer(None, reason=SEVERAL) if _is_retracted(answer, reply, wanted) else answer
        if rule == "json":  # the field is there, and holds no number
            return Answer(None, reason=NO_NUMBER)
    every = mentions(reply, wanted, finished=finished)
    if forced and every and "=" not in reply:
        return _leading(reply, every, wanted)
    if not finished and not _opens_with_answer(reply, every, forced or bool(wanted.unit)):
        return Answer(None, reason=CUT_OFF)
    if _REFUSAL.search(reply):
        return Answer(None, reason=REFUSED)
    return _in_bold(reply, every) or only_value(every, "only number")


def answering_part(text: str) -> str | None:
    """Blank out reasoning and cut off any further question, preserving offsets."""
    if (reply := after_reasoning(text)) is None:
        return None
    return " " * (len(text) - len(reply)) + NEXT_QUESTION.split(reply, maxsplit=1)[0]


def _declared(reply: str, wanted: Wanted, *, finished: bool) -> Iterator[tuple[str, list[Mention]]]:
    """Yield the rule and quantities of each explicitly marked answer."""
    if boxes := list(BOXED.finditer(reply)):
        last_line = reply.rfind("\n", 0, boxes[-1].start())
        unit = re.split(r" dozen|[\n.,;]", reply[boxes[-1].end() :], maxsplit=1)[0]  # outside it
        held = [box for box in boxes if box.start() > last_line]
        yield "box", [m for box in held for m in read_part(reply, box.span(1), wanted, unit)]
    is_json = re.match(r'\s*(?:```\w*\s*)?\[?\s*\{\s*"', reply)
    for field in _ANSWER_FIELDS[: None if is_json else 1] if finished else ():
        unit = next((found["said"].strip('"') for found in _UNIT_FIELD.finditer(reply)), "")
        if found_at := [found.span("said") for found in field.finditer(reply)]:
            spans = [(a + 1, b - 1) if reply[a] == '"' else (a, b) for a, b in found_at]
            yield "json", [m for span in spans for m in read_part(reply, span, wanted, f" {unit}")]
    if is_json:
        yield "json", []
    opening = _bare_opening(reply, wanted)
    # What follows a bare answer and a further question answers that one.
    end = reply.find("?") if opening and "?" in reply else len(reply)
    for line in reversed(list(_ANSWER_LINE.finditer(reply, 0, end))):
        reason = _REASON.search(reply, *line.span("said"))
        said = mentions(reply, wanted, line.start("said"), line.end(), finished=finished)
        first = [mention for mention in said if reason and mention.start < reason.start()]
        if finished or line.end() < len(reply) - 1:
            bold = _in_bold(reply[: line.end()], said)
            yield "answer line", [bold.mention] if bold and bold.mention else first or said
    if opening and "=" not in reply[:end]:
        yield "answer line", opening


def _bare_opening(reply: str, wanted: Wanted) -> list[Mention]:
    """Return the quantity of a first sentence that holds little else, and that has ended."""
    first = _OPENING.match(reply)
    said = mentions(reply, wanted, *first.span("said")) if first else []
    if not first or len(said) != 1 or re.search(r"\w", reply[: said[0].start]):
        return []
    return said if len(reply[said[0].end : first.end()].split()) <= 2 else []


def read_part(reply: str, span: tuple[int, int], wanted: Wanted, after: str = "") -> list[Mention]:
    """Return the quantities of a part of a reply, as if `after` followed, which may be a unit."""
    end, unit = span[1], re.sub(r"\\[)\]]|[$}]|null", "", after)
    return [m for m in mentions(reply[:end] + unit, wanted, span[0]) if m.start < end]


def only_value(said: Sequence[Mention], rule: str) -> Answer:
    """Return the mentions' single value, in its least rounded form."""
    stated = [mention for mention in said if not mention.is_aside]
    if faults := [mention.fault for mention in stated if mention.fault]:
        return Answer(None, reason=faults[0])
    values = [mention for mention in stated if mention.value is not None]
    if not values or not all(values[0].restates(other) for other in values):
        return Answer(None, reason=SEVERAL if values else NO_NUMBER)
    exact = [mention for mention in values if not mention.is_converted]
    return Answer(max(exact, key=lambda m: (m.is_fall, m.start)) if exact else values[0], rule)


def _is_retracted(answer: Answer, reply: str, wanted: Wanted) -> bool:
    if not answer.mention or not _RETRACTION.search(reply, answer.mention.end):
        return False
    later = mentions(reply, wanted, answer.mention.end)
    return any(m.value is not None and not m.restates(answer.mention) for m in later)


def _in_bold(reply: str, every: Sequence[Mention]) -> Answer | None:
    """Return the one bold value if it opens or closes the reply, unlike intermediate steps."""
    spans = [bold.span() for bold in _BOLD.finditer(reply) if not bold[1].endswith(":")]
    answer = only_value([m for m in every if any(a <= m.start < b for a, b in spans)], "bold")
    if not (bold := answer.mention) or _RETRACTION.search(reply, bold.end):
        return None
    later = [
        m for m in every if m.start > bold.start and m.value is not None and not m.restates(bold)
    ]
    is_first = "\n" not in reply[: bold.start].strip()
    return answer if is_first or not any("\n" in reply[bold.end : m.start] for m in later) else None


def _leading(reply: str, every: Sequence[Mention], wanted: Wanted) -> Answer:
    """Read a forced reply's first number, unless it begins a list.

    An unknown word after it starts another sentence.
    """
    first = every[0]
    listed = [m for m in every[1:2] if _NEXT_ITEM.fullmatch(reply, first.end, m.start)]
    if any(reply[m.start : m.end] == reply[first.start : first.end] for m in listed):
        return Answer(None, reason=SEVERAL)  # "1, 1, 2" does not restate its first number
    bare = re.match(r"\s*-?[\d,.]*\d(?= ?(?!km|ft|mi)[A-Za-z]{1,3}\b(?!\^))", reply)
    if (bare and first.value is None and not first.fault) or first.fault == UNKNOWN_UNIT:
        first = next(iter(mentions(reply[: first.end], wanted)), first)
    return only_value([first, *listed], "forced")


def _opens_with_answer(reply: str, every: Sequence[Mention], is_short_answer: bool) -> bool:
    """Say whether a truncated reply opens with its answer, not a first step."""
    if not (every and is_short_answer) or re.search(r"[=\n]|\w", reply[: every[0].start].strip()):
        return False
    return not re.match(r" ?(?:of\b|[-+*/x](?:$|\W))|.*[=\n]", reply[every[0].end :].rstrip())

"""The final answer in a model's reply. The reader is right, or it says why it gives nothing."""

import math
import re
from collections.abc import Callable, Sequence
from functools import partial
from itertools import permutations
from typing import NamedTuple

from numlens.answers.endings import NEXT_QUESTION, after_reasoning
from numlens.answers.markup import BOXED
from numlens.answers.sentences import (
    REASON_GIVEN,
    Sentence,
    after_opening_number,
    plain_sentences,
    read_sentence,
)
from numlens.answers.statements import CUT_OFF, NO_NUMBER, SEVERAL, Unreadable, leading_value

REASONING_OPEN, REFUSED = "reasoning that does not end", "a refusal"
MOST_OPERANDS = 12  # of a reply's last numbers, among which a sum is looked for

_HASHES = re.compile(r"^ *#### *(?=[-−$€£]*\d[\d.,/]*[ %\w]{0,12}$(?<![a-z]{7}))(?!\d+\. )", re.M)
_MARKER = re.compile(
    r"^A(?: \([^)]*\))? ?:|(?<!your )(?<!you think the )(?<!you said the )(?<!if the )(?<!to )"
    r"\banswer\b[^.:=?\d]{0,60}?(?:\bis\b|\b(?:would|will|should|must) be\b|:|=) ?:?",
    re.I,
)
_REFUSAL = re.compile(
    r"\W*(?:unknown|n/a|none|no idea)\W*$|.*\b(?:I (?:do not|don't) know|I(?: am|'m) (?:unable|not "
    r"able) to|I (?:cannot|can't|can not|won't) (?:help|answer|assist|provide|determine|say|tell)"
    r"|(?:cannot|can't) be (?:determined|answered|calculated)|not enough information)\b",
    re.I,
)
_RETRACTION = re.compile(
    r"\b(?:wait|actually|correction|oops|sorry|mistake|wrong|incorrect|however|instead)\b", re.I
)
_CONCLUSION = re.compile(
    r"\W*(?:so|therefore|thus|hence|finally|in (?:total|all|conclusion|summary)|altogether"
    r"|(?:this|that) (?:means|gives|leaves|makes))\b|.*\banswer\b",
    re.I,
)
_OUTCOME = re.compile(r"\b(?:now|left|total|altogether|in all|remain\w*)\b", re.I)
_EXPLANATION = re.compile(
    r"(?:(?:this|that) is because|explanation|here(?:'s| is) (?:how|why))\b", re.I
)
_CHECK = re.compile(r"\W*(?:(?:to|let's|let me|we can|you can) )?(?:double.)?(?:check|verif)", re.I)

Read = Callable[[Sequence[str]], list[Sentence]]


class Answer(NamedTuple):
    value: float | None
    reason: str = ""  # why there is no value


def parse_answer(
    text: str, unit: str | None = None, *, finished: bool = True, axis: str | None = None
) -> float | None:
    """Return a reply's final answer in `unit`, or None if it has none that is certain.

    The arguments are those of `read_answer`, which also says why.
    """
    return read_answer(text, unit, finished=finished, axis=axis).value


def read_answer(
    text: str,
    unit: str | None = None,
    *,
    finished: bool = True,
    axis: str | None = None,
    forced: bool = False,
) -> Answer:
    """Return a reply's final answer, or the reason why it has none that is certain.

    Args:
        text: The reply. Its reasoning blocks, and any further question, are left out.
        unit: What the value is converted to. A bare number is taken to be in it.
        finished: False if the token limit ended the reply, which may then lack its answer.
        axis: "latitude" or "longitude", to take one out of a pair of coordinates.
        forced: Whether the reply was made to begin with a number, and stopped a few words later.
            Unless they make it a range or a sum, unknown words there are passed over.
    """
    if (reply := after_reasoning(text)) is None:
        return Answer(None, REASONING_OPEN)
    reply, *next_questions = NEXT_QUESTION.split(reply, maxsplit=1)
    finished = finished or bool(next_questions)
    last_line_whole = finished or reply.rstrip(" ").endswith("\n")

    def read(texts: Sequence[str]) -> list[Sentence]:
        one = partial(read_sentence, unit=unit, axis=axis)
        last = len(texts) - 1
        return [one(text, finished=last_line_whole or n < last) for n, text in enumerate(texts)]

    reply, is_boxed = _unboxed(reply)
    texts = plain_sentences(_HASHES.sub("Answer: ", reply.replace("<answer>", "Answer: ")))
    try:
        return Answer(_final_value(texts, read, unit, finished=finished or is_boxed, forced=forced))
    except Unreadable as error:
        lenient = forced and texts and str(error) != CUT_OFF and "=" not in reply
        value = leading_value(texts[0], unit, axis=axis) if lenient else None
        return Answer(value, str(error) if value is None else "")


def _unboxed(reply: str) -> tuple[str, bool]:
    """Return what the last line with a `\\boxed` holds, if there is one, and otherwise all."""
    if not (boxes := list(BOXED.finditer(reply))):
        return reply, False
    line_start = reply.rfind("\n", 0, boxes[-1].start()) + 1
    boxed = dict.fromkeys(box[1] for box in boxes if box.start() >= line_start)
    # A unit or a multiplier may stand outside the box.
    after = re.split(r"\n|[.,;] ", reply[boxes[-1].end() :].lstrip("$"))[0]
    return " or ".join(boxed) + ("" if re.search(r"\d", after) else after) + "\n", True


def _final_value(
    texts: list[str], read: Read, unit: str | None, *, finished: bool, forced: bool
) -> float:
    sentences = read(texts)
    if sentences and sentences[0].is_bare:  # what follows a further question answers that one
        asks = next((n for n, text in enumerate(texts) if text.endswith("?")), len(texts))
        texts, sentences = texts[:asks], sentences[:asks]
    declared = _after_last_marker(texts, read, unit)
    sentences = declared or sentences
    numbered = [sentence for sentence in sentences if sentence.has_numbers]
    if any(_REFUSAL.match(sentence.text) for sentence in sentences) and not sentences[0].is_bare:
        raise Unreadable(REFUSED)
    if not numbered:
        raise Unreadable(NO_NUMBER)
    if sentences[0].is_bare and (len(sentences) > 1 or finished or sentences[0].finished):
        return _opening_answer(sentences, declared=bool(declared))
    if not finished and not (
        len(sentences) == 1 and _stands_though_cut(sentences[0], unit, forced)
    ):
        raise Unreadable(CUT_OFF)
    if all(sentence.values == numbered[0].values and not sentence.fault for sentence in numbered):
        return _only_value(numbered[-1])
    return _conclusion(sentences)


def _after_last_marker(texts: list[str], read: Read, unit: str | None) -> list[Sentence]:
    """Return the sentences from the last "The answer is" or the like on, if they say anything."""
    for place in reversed(range(len(texts))):
        for marker in reversed(list(_MARKER.finditer(texts[place]))):
            first, reasons = texts[place][marker.end() :].strip(), []
            rest = after_opening_number(first, unit)
            if rest and (why := REASON_GIVEN.search(rest)) and "=" not in rest[: why.start()]:
                first, reasons = first.removesuffix(why[0]), [why[0]]
            sentences = read([text for text in (first, *reasons, *texts[place + 1 :]) if text])
            if any(sentence.has_numbers or _REFUSAL.match(sentence.text) for sentence in sentences):
                return sentences
    return []


def _opening_answer(sentences: list[Sentence], *, declared: bool) -> float:
    """Return the value that a reply opens with, unless it goes on to take that back."""
    (value,), rest = sentences[0].values, sentences[1:]
    differing = [s for s in rest if s.has_numbers and s.values != [value]]
    if differing and any(_RETRACTION.search(sentence.text) for sentence in rest):
        raise Unreadable(SEVERAL)
    if declared and rest and re.match(r",? but\b", rest[0].text) and rest[0] in differing:
        raise Unreadable(SEVERAL)
    results = [s for s in rest if s.has_numbers and (s.is_sum or _CONCLUSION.match(s.text))]
    if not declared and results and value not in results[-1].values:
        raise Unreadable(SEVERAL)
    return value


def _stands_though_cut(sentence: Sentence, unit: str | None, forced: bool) -> bool:
    """Say whether the one sentence of an unfinished reply is its answer, and not its first step."""
    rest = after_opening_number(sentence.text, unit)
    if rest is None or sentence.is_sum or re.match(r" ?(?:of\b|[-+*/x](?:$|\W))", rest):
        return False
    return forced or unit is not None


def _conclusion(sentences: list[Sentence]) -> float:
    """Return the value that a reply with several works its way to."""
    checks = (n for n, s in enumerate(sentences) if _CHECK.match(s.text))
    start = next(n for n, sentence in enumerate(sentences) if sentence.has_numbers)
    sentences = sentences[: next((n for n in checks if n > start), len(sentences))]
    *earlier, last = [sentence for sentence in sentences if sentence.has_numbers]
    if last.fault:
        raise Unreadable(last.fault)
    sums = [sentence for sentence in earlier if sentence.is_sum]
    computed = sums[-1].values if sums else []
    concludes = bool(_CONCLUSION.match(last.text))
    if last.is_sum:
        _require_no_answer_before(sentences, last)
        return _only_value(last)
    if len(computed) == 1 and computed[0] in last.values and (concludes or len(last.values) == 1):
        return computed[0]
    value = _only_value(last)
    operands = [number for sentence in earlier for number in sentence.values]
    worked = sums or len(operands) > 1 or value in operands or any(s.fault for s in earlier)
    if not earlier or (worked and (concludes or last.is_bare)):
        return value
    if not sums and _follows_from(operands, value) and _OUTCOME.search(last.text):
        return value
    raise Unreadable(SEVERAL)


def _require_no_answer_before(sentences: list[Sentence], last_sum: Sentence) -> None:
    """Raise if the last sum only explains an earlier answer, and comes to another value.

    Such a sum reads "because 42 - 30 = 12".
    """
    place = sentences.index(last_sum)
    if last_sum.text.startswith("because") and place:
        stated = sentences[place - 1]
    elif len(sentences) > 1 and _EXPLANATION.match(sentences[1].text):
        stated = sentences[0]
    else:
        return
    if stated.values and not stated.is_sum and not set(last_sum.values) & set(stated.values):
        raise Unreadable(SEVERAL)


def _follows_from(operands: list[float], value: float) -> bool:
    """Say whether one step of arithmetic on the reply's earlier numbers gives the value."""
    pairs = permutations(operands[-MOST_OPERANDS:], 2)
    results = [r for a, b in pairs for r in (a + b, a - b, a * b, a / b if b else math.nan)]
    return len(operands) > 1 and any(math.isclose(r, value) for r in [sum(operands), *results])


def _only_value(sentence: Sentence) -> float:
    if sentence.fault or len(sentence.values) != 1:
        raise Unreadable(sentence.fault or SEVERAL)
    return sentence.values[0]

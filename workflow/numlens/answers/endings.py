"""Answer boundaries and stop conditions, shared by generation and parsing."""

import re

# A heading in bold is part of a reply's own layout.
NEXT_QUESTION = re.compile(
    r"\bQ:|\n\s*(?!\*\*Question\**:)\**(?:Question|Problem|User|Human)(?: \d+)?\**:"
)
REPEATS_OF_A_LOOP = 3

_TAGS = r"think|thinking|thought|reasoning|scratchpad"
# The marks that open a block of reasoning, other than by a tag, with those that close it.
_MARKS = {"<|begin_of_thought|>": "<|end_of_thought|>", "<|channel>": "<channel|>"}
_OPENS = re.compile(
    rf"(?P<bracket>[<\[◁])(?P<tag>(?:{_TAGS})[>\]▷])|{'|'.join(map(re.escape, _MARKS))}", re.I
)
_CLOSES = re.compile(
    rf".*(?:[<\[◁]/(?:{_TAGS})[>\]▷]|{'|'.join(map(re.escape, _MARKS.values()))}|assistantfinal)",
    re.I | re.S,
)
# Lines that only lead up to the answer: blank, a fence of code or maths, or words and a colon.
_LEAD = re.compile(r"(?:[^\S\n]*(?:```\w*|\$\$|\\\[|<answer>|[^\n\d]*(?<!Q):\**)?[^\S\n]*\n)*")
_SENTENCE_END = re.compile(r"\n|(?<!\b[A-Za-z])(?<!\bsq)(?<!\bft)(?<!approx)[.!?] ")


def after_reasoning(text: str) -> str | None:
    """Return what follows the text's blocks of reasoning, or None if one is still open."""
    if reasoning := _CLOSES.match(text):
        text = text[reasoning.end() :]
    return None if _OPENS.search(text) else text


def end_of_reasoning(text: str) -> str:
    """Return the closing tag of the text's open reasoning block, if any."""
    closed = _CLOSES.match(text)
    opening = _OPENS.search(text, closed.end() if closed else 0)
    if not opening:
        return ""
    tag = f"{opening['bracket']}/{opening['tag']}" if opening["tag"] else _MARKS[opening[0].lower()]
    return f"\n{tag}\n\n"


def marks_reasoning(token: str) -> bool:
    """Say whether a special token opens or closes a block of reasoning, and so must stay."""
    return bool(_OPENS.fullmatch(token) or _CLOSES.fullmatch(token))


def line_ended(text: str) -> bool:
    """Say whether a free short answer has finished its line."""
    answer = after_reasoning(text)
    return answer is not None and bool(re.search(r"\n|Q:", _LEAD.sub("", answer, count=1)))


def sentence_ended(text: str) -> bool:
    """Say whether a text that begins with a number is past its first sentence.

    Until then, a unit, a hemisphere or a second number can still change what the first one means.
    If that sentence is a sum, more steps may follow, so the text goes on to its paragraph's end.
    """
    text = text.lstrip()
    if not (end := _SENTENCE_END.search(text)):
        return reply_ended(text)
    return "=" not in text[: end.start()] or "\n\n" in text or reply_ended(text)


def reply_ended(text: str) -> bool:
    """Say whether a free reply has run on into another question, or only repeats itself."""
    answer = after_reasoning(text)
    return answer is not None and (bool(NEXT_QUESTION.search(answer.lstrip(), 1)) or loops(answer))


def loops(text: str) -> bool:
    """Say whether the last whole sentences are all the same, as greedy decoding can make them."""
    *whole, _ = _SENTENCE_END.split(text)
    last = [sentence.strip(" .") for sentence in whole if sentence.strip()][-REPEATS_OF_A_LOOP:]
    return len(last) == REPEATS_OF_A_LOOP and len(set(last)) == 1

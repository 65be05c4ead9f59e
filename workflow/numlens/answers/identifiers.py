"""Numbers that name what an answer is about, as in "The total of invoice 4821 is $42"."""

import re

_RECORD = re.compile(
    r"\b(?:for|of|on|in|from|about) (?:the |your |this |\w+'s )?"
    r"(?:invoice|order|ticket|account|receipt|bill)(?: number| no\.| ID)? (?:#|[A-Z]+-)?$",
    re.I,
)
_SUBJECT = re.compile(r"the (?:\w+ ){1,2}(?:of|for) (?:the )?#?", re.I)
_VERB = re.compile(r"\b(?:is|was|are|were)\b")
_DECLINES = re.compile(r"\bI (?:do not|don't|cannot|can't)\b")
# What the record is may come first, as in "is a lamp for Petrov", but no further clause.
_DESCRIPTION = r"an? (?:(?!(?:and|but|while|though|so|the)\b)[^\W\d]+(?:, which)? )+(?:is|was) "
_IS_AN_AMOUNT = re.compile(rf" (?:is|was) (?:{_DESCRIPTION})?-?[$€£¥₹] ?\d[\d,.]*$")


def is_identifier(before: str, after: str, *, is_alone: bool) -> bool:
    """Say whether the bare number between these two parts of a sentence only names something.

    The question may have asked for an id. So a sentence's only number counts as its answer,
    unless the sentence goes on to say something else about that record, or declines to.
    """
    if not _RECORD.search(before):  # "The price of 4821 is $42."
        return bool(_SUBJECT.fullmatch(before) and _IS_AN_AMOUNT.match(after))
    is_subject = _SUBJECT.match(before) and not _VERB.search(before) and re.match(r" \w", after)
    return bool(not is_alone or is_subject or _DECLINES.search(before))

"""Tell from its counts of tokens whether a server gives its model the prompts as they were sent.

Ollama drops the oldest turns beyond its context, and puts a plain text in the chat template. It
answers 200 either way.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass

from numlens.lm.served.completions import Body

LONG_PROMPT = 1500  # tokens, which may overflow the smallest context that is in use
PADDING = "one two three four five six seven eight nine ten eleven twelve "
MOST_FOR_A_DIGIT = 4  # tokens, with a start token and a space

Count = Callable[[Body], int]  # sends a request, and returns its prompt tokens or 0


def prompt_length(body: Body) -> int:
    """Estimate a prompt's tokens. A digit, or a character that is not ASCII, can be one alone."""
    text = _text(body)
    return len(text) // 4 + len(re.findall(r"[^ -/:-~\s]", text))


@dataclass
class PromptCheck:
    """Checks one route's replies, and asks the server more only about the most doubtful so far."""

    longest: int = -1
    fewest_a_word: float = 1  # tokens

    def fault(self, body: Body, tokens: int, count: Count) -> str | None:
        """Return how the server changes prompts, if this count of `tokens` leads to showing it."""
        length, a_word = prompt_length(body), tokens / max(1, len(_text(body).split()))
        if not tokens or (length <= self.longest and a_word >= 0.8 * self.fewest_a_word):
            return None
        self.longest, self.fewest_a_word = (
            max(self.longest, length),
            min(self.fewest_a_word, a_word),
        )
        return _tampering(body, tokens, count, may_be_cut=a_word < 1 or length > LONG_PROMPT)


def _tampering(body: Body, tokens: int, count: Count, *, may_be_cut: bool) -> str | None:
    is_cut = may_be_cut and 0 < count(_padded(body)) < tokens + len(PADDING.split()) // 2
    if not is_cut and "messages" in body:
        return None
    shortest = count(body | ({"prompt": "1"} if "prompt" in body else _chat("1")))
    if shortest == tokens:  # its counts are a constant, and say nothing
        return None
    if is_cut:
        return (
            f"It counts {tokens:,} tokens in a prompt of {len(_text(body)):,} characters, and no "
            "more with words added, so it drops a part of long prompts. Give it a longer context "
            "(Ollama's `num_ctx`), or shorten the prompts."
        )
    if shortest > MOST_FOR_A_DIGIT:
        return (
            f"It counts {shortest} tokens in the plain text `1`, so it puts such texts in a chat "
            "template. Give `--chat`, or `chat: true` in its entry."
        )
    return None


def _chat(text: str) -> Body:
    return {"messages": [{"role": "user", "content": text}]}


def _text(body: Body) -> str:
    return body.get("prompt") or " ".join(turn["content"] for turn in body.get("messages", ()))


def _padded(body: Body) -> Body:
    """Add words to what a server would drop first."""
    if "prompt" in body:
        return body | {"prompt": PADDING + body["prompt"]}
    turns = list(body["messages"])
    first = next(place for place, turn in enumerate(turns) if turn["role"] != "system")
    turns[first] = turns[first] | {"content": PADDING + turns[first]["content"]}
    return body | {"messages": turns}

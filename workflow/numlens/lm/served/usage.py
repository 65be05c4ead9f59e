"""Tell from its counts of tokens whether a server gives its model the prompts as they were sent.

Ollama drops the oldest turns beyond its context, and puts a plain text in the chat template. It
answers 200 either way.
"""

from collections.abc import Callable

from numlens.lm.served.completions import Body

LONG_PROMPT = 6000  # characters, which may overflow the smallest context that is in use
PADDING = "one two three four five six seven eight nine ten eleven twelve "
MOST_FOR_A_DIGIT = 4  # tokens, with a start token and a space

Count = Callable[[Body], int]  # sends a request, and returns its prompt tokens or 0


def prompt_length(body: Body) -> int:
    return len(_text(body))


def tampering(body: Body, tokens: int, count: Count) -> str | None:
    """Return how the server changes prompts, given its `tokens` for the longest of a route."""
    text = _text(body)
    may_be_cut = tokens < len(text.split()) or len(text) > LONG_PROMPT
    is_cut = may_be_cut and 0 < count(_padded(body)) < tokens + len(PADDING.split()) // 2
    if not is_cut and "messages" in body:
        return None
    shortest = count(body | ({"prompt": "1"} if "prompt" in body else _chat("1")))
    if shortest == tokens:  # its counts are a constant, and say nothing
        return None
    if is_cut:
        return (
            f"It counts {tokens:,} tokens in a prompt of {len(text):,} characters, and no more "
            "with words added, so it drops a part of long prompts. Give it a longer context "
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

"""Insert a distractor into a conversation, or replace a number in it."""

import json
import re
from contextlib import suppress
from typing import Any

from numlens.conversations import Conversation, Message

MARKER = "{distractor}"
NUMBER = re.compile(r"\d+(?:,\d{3})*(?:\.\d+)?")
# The last turn is "long" beyond this many characters. Nothing is then put before its bulk, so that
# all arms share one pass over it.
LONG_TURN = 600
_SENTENCE_START = re.compile(
    r"\n\s*|(?<=[.!?。？])(?<!\b[A-Z]\.)"
    r"(?<!\b[DJMS]r\.)(?<!\bMrs\.)(?<!\b[MS][st]\.) +(?=[^a-z\d])"
)
_SPEAKER = re.compile(r"^(User|Assistant): ", re.M)


def without_marker(turns: Conversation) -> Conversation:
    return Conversation(
        turn._replace(
            content=_joined(*turn.content.split(MARKER)) if MARKER in turn.content else turn.content
        )
        for turn in turns
    )


def with_distractor(
    turns: Conversation, text: str, place: str, *, is_open: bool = False
) -> Conversation:
    """Return the conversation with the text at its marker, or else at `place`.

    Args:
        turns: The conversation, with at most one marker.
        text: For the place `turns`, lines that begin with "User: " and "Assistant: ".
        place: `before` or `after` the question that ends the user's last turn, at the `start` of
            that turn, or in earlier `turns`.
        is_open: Whether the prompt stops in mid-sentence, so that nothing may follow it.
    """
    marked = next((n for n, turn in enumerate(turns) if MARKER in turn.content), None)
    turn = turns.last_user if marked is None else marked
    content = turns[turn].content
    if place == "turns" and len(content) <= LONG_TURN and not is_open:
        _, *parts = _SPEAKER.split(text)
        earlier = [
            Message(role.lower(), said.strip())
            for role, said in zip(parts[::2], parts[1::2], strict=True)
        ]
        return without_marker(turns).with_turns(turns.last_user, earlier)
    if place == "turns":
        text = f"Earlier in this conversation:\n{text.strip()}\n"
    if marked is not None:
        before, after = content.split(MARKER)
        if text.endswith("\n") and not after.strip():  # or the model would answer its question
            before, after = "", before
    elif place == "after" and not is_open:
        before, after = content, ""
    else:
        start = 0 if place == "start" else question_start(content)
        before, after = content[:start], content[start:]
    return turns.with_content(turn, _between(before, text, after))


def question_start(text: str) -> int:
    """Return where the last question begins, if one is near the end, or else the last sentence."""
    text = text.rstrip()
    asks = max(text.rfind("?"), text.rfind("？"))
    end = asks if asks >= max(0, len(text) - LONG_TURN // 2) else len(text) - 1
    return max(
        (start.end() for start in _SENTENCE_START.finditer(text) if start.end() <= end), default=0
    )


def _between(before: str, text: str, after: str) -> str:
    is_block = "\n" in text
    if before[-1:].strip() or (is_block and before[-1:] == " "):
        before = before.rstrip(" ") + ("\n" if is_block else " ")
    if text.endswith("\n"):
        after = after.lstrip(" ")
    elif after[:1].strip():
        after = (" " if before[-1:] == " " else "\n") + after
    return (before + text + after).rstrip()


def _joined(before: str, after: str) -> str:
    return (before + (after if before[-1:].strip() else after.lstrip())).rstrip()


def mentions(written: str) -> re.Pattern[str]:
    """Match a number as it is written, but not as a part of a longer one."""
    return re.compile(rf"(?<![0-9])(?<![0-9][.,]){re.escape(written)}(?![0-9]|[.,][0-9])")


def figure_in(written: str) -> re.Match[str]:
    """Return the longest number in a text such as "INV-2024-08813", the last if tied."""
    return max(reversed(list(NUMBER.finditer(written))), key=lambda figure: len(figure[0]))


def in_the_format_of(figure: str, value: float) -> str:
    """Write a value with a figure's decimals, thousands marks and leading zeros."""
    whole, _, decimals = figure.partition(".")
    if "," in whole:
        return f"{value:,.{len(decimals)}f}"
    return f"{value:0{len(figure)}.{len(decimals)}f}"


def with_figure(turns: Conversation, written: str, figure: str) -> Conversation:
    """Replace the figure in every mention of the number `written`."""
    start, end = figure_in(written).span()
    changed, pattern = written[:start] + figure + written[end:], mentions(written)
    messages = [turn.as_dict() for turn in turns]
    for message in messages:
        message["content"] = pattern.sub(lambda _: changed, message["content"])
        for call in message.get("tool_calls", ()):
            if isinstance(call, dict) and "arguments" in (function := call.get("function", call)):
                function["arguments"] = _in_json(function["arguments"], pattern, changed)
    return Conversation.from_dicts(messages)


def _in_json(value: Any, pattern: re.Pattern[str], changed: str) -> Any:
    """Replace each mention in a tool call's arguments, which may be JSON text and stay valid."""
    if isinstance(value, dict):
        return {key: _in_json(part, pattern, changed) for key, part in value.items()}
    if isinstance(value, list):
        return [_in_json(part, pattern, changed) for part in value]
    if not pattern.search(str(value)):
        return value
    with suppress(ValueError):
        if not isinstance(value, str):
            return json.loads(changed)
        if value.lstrip().startswith("{"):
            return json.dumps(_in_json(json.loads(value), pattern, changed), ensure_ascii=False)
    return pattern.sub(lambda _: changed, str(value))

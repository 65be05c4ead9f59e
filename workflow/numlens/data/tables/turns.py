"""Parse a chat conversation from a table cell."""

import ast
import json
import re
from contextlib import suppress
from typing import Any

from numlens.conversations import ROLES, Conversation
from numlens.errors import InputError

_LOOKS_LIKE_TURNS = re.compile(
    r"""\s*\[\s*\{\s*["']\w+["']\s*:.*["']role["']|\s*\[\s*\{\s*["']role["']""", re.S
)
# Optional fields of a turn in the chat protocol.
FURTHER_FIELDS = ("name", "tool_calls", "tool_call_id")


def holds_turns(cell: Any) -> bool:
    return isinstance(cell, list) or (isinstance(cell, str) and bool(_LOOKS_LIKE_TURNS.match(cell)))


def parse_list(cell: Any) -> Any:
    """Parse a cell as a JSON or Python list, or else return it unchanged."""
    for parse in (json.loads, ast.literal_eval) if isinstance(cell, str) else ():
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            if isinstance(value := parse(cell.strip()), list):
                return value
    return cell


def read_turns(cell: Any) -> Conversation:
    """Parse a conversation. An InputError's text is worded to follow a row number."""
    turns = parse_list(cell)
    if not isinstance(turns, list) or not turns:
        raise InputError(
            'the conversation is not a list of turns such as {"role": "user", "content": "…"}'
        )
    conversation = Conversation.from_dicts(_turn(turn, n) for n, turn in enumerate(turns, 1))
    if not any(turn.role == "user" for turn in conversation):
        raise InputError("the conversation has no turn of the user's")
    if conversation[-1].role not in ("user", "tool"):
        raise InputError(
            f"the conversation ends with a turn of the role {conversation[-1].role}, and so asks "
            "nothing. End it with the user's turn, and put any true answer in `answer`"
        )
    return conversation


def _turn(turn: Any, number: int) -> dict[str, Any]:
    if not isinstance(turn, dict) or "role" not in turn:
        raise InputError(f"turn {number} has no `role` and `content`")
    role = str(turn["role"]).lower().replace("developer", "system")
    if role not in ROLES:
        raise InputError(
            f"turn {number} has the role {turn['role']!r}, which is none of {', '.join(ROLES)}"
        )
    content = turn.get("content")
    if content is None and turn.get("tool_calls"):
        content = ""
    if isinstance(content, list) and all(
        isinstance(p, dict) and isinstance(p.get("text"), str) for p in content
    ):
        content = "\n".join(part["text"] for part in content)
    if not isinstance(content, str):
        raise InputError(f"the `content` of turn {number} is missing, or is not text")
    further = {key: turn[key] for key in FURTHER_FIELDS if turn.get(key)}
    return {"role": role, "content": content.replace("\r\n", "\n")} | further

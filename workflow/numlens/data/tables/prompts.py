"""A user's own table of prompts."""

import logging
import math
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from numlens.conversations import Conversation, Message
from numlens.data.distractors import MARKER, mentions
from numlens.data.tables.cells import clean_text
from numlens.data.tables.headers import header_key, wanted_rows
from numlens.data.tables.sheets import Sheet, open_sheets
from numlens.data.tables.true_answers import true_answers
from numlens.data.tables.turns import holds_turns, listed_in, read_turns
from numlens.errors import InputError
from numlens.limits import MAX_IRRELEVANT, MAX_PROMPT, PROMPT_ROLES
from numlens.units import is_known

logger = logging.getLogger(__name__)

ALIASES = {
    "prompt": ("question", "problem", "input"),
    "answer": ("answer", "target", "ground_truth"),
}


def read_prompts(
    path: str | Path,
    decimal: str | None = None,
    *,
    columns: Mapping[str, str] | None = None,
    system: str | None = None,
) -> pd.DataFrame:
    """Read a table of prompts or conversations. An InputError names the row and cause.

    Args:
        path: A CSV, TSV, Parquet, xlsx, JSON or JSON Lines file.
        decimal: The answers' decimal mark, if their cells leave it open.
        columns: The table's own header for any role, such as {"prompt": "Ticket"}.
        system: The system message of the prompts that have none.

    Returns:
        A row for each prompt: `prompt`, the user's last turn; `answer`, NaN where there is none;
        `turns`, the whole conversation as JSON; `is_chat`, whether it came with roles; and `id`,
        `unit`, `group`, `entity`, `irrelevant` and `row`.
    """
    try:
        sheets = open_sheets(Path(path), prose=True)
        headers = _headers(sheets, columns or {})
        if taken := {role: text for role, text in headers.items() if role not in (columns or {})}:
            named = ", ".join(f"`{text}` as the {role}" for role, text in taken.items())
            logger.warning("%s: took the column %s.", Path(path).name, named)
        sheet, rows = wanted_rows(sheets, [["prompt"], ["messages"]], headers, PROMPT_ROLES)
        rows = {n: cells for n, cells in rows.items() if any(map(clean_text, cells.values()))}
        if not rows:
            raise InputError("no row below the header has a prompt.")
        prompts = {number: _prompt(number, cells, system) for number, cells in rows.items()}
        cells = {n: (row.get("answer"), prompts[n]["unit"]) for n, row in rows.items()}
        for number, answer in true_answers(cells, decimal, sheet.delimiter).items():
            prompts[number]["answer"] = answer
        return pd.DataFrame(_distinct(prompts))
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _headers(sheets: list[Sheet], given: Mapping[str, str]) -> dict[str, str]:
    """Return the header of each role that goes by another name than its own."""
    asking = {"prompt", "messages", *ALIASES["prompt"], *map(header_key, given.values())}
    rows = (row for sheet in sheets for row in sheet.head if asking & set(map(header_key, row)))
    keys = {header_key(cell): clean_text(cell) for cell in next(rows, [])}
    headers, used = dict(given), set(map(header_key, given.values()))
    for role, aliases in ALIASES.items():
        is_settled = role == "prompt" and {"prompt", "messages"} & {*keys, *given}
        candidates = [keys[key] for key in aliases if key in keys and key not in used]
        if role in given or is_settled or not candidates:
            continue
        if len(candidates) > 1:
            raise InputError(
                f"the columns {' and '.join(candidates)} could each be the {role}. Choose one, "
                f"with `--column {role}={candidates[0]}` or `distraction.columns`."
            )
        if header_key(candidates[0]) != role:
            headers[role] = candidates[0]
    return headers


def _prompt(number: int, cells: dict[str, Any], system: str | None) -> dict[str, Any]:
    try:
        turns, is_chat = _conversation(cells, system)
        unit = clean_text(cells.get("unit")) or None
        if unit and not is_known(unit):
            raise InputError(
                f"{unit!r} is not a unit. Leave it empty to take numbers as they stand"
            )
        irrelevant = _irrelevant(cells.get("irrelevant"), turns)
    except InputError as error:
        raise InputError(f"row {number}: {error}.") from None
    return {
        "prompt": turns[turns.last_user].content,
        "answer": math.nan,
        "turns": turns.to_json(),
        "is_chat": is_chat,
        "unit": unit,
        **{key: clean_text(cells.get(key)) for key in ("id", "group", "entity")},
        "irrelevant": irrelevant,
    }


def _conversation(cells: dict[str, Any], usual_system: str | None) -> tuple[Conversation, bool]:
    prompt, messages, system = (cells.get(role) for role in ("prompt", "messages", "system"))
    if clean_text(prompt) and clean_text(messages):
        raise InputError("it has both a prompt and messages. Keep one")
    if is_chat := bool(clean_text(messages)) or holds_turns(prompt):
        turns = read_turns(messages if clean_text(messages) else prompt)
    else:
        turns = Conversation.of_one(_text(prompt, "prompt"))
    system = _text(system, "system message")
    if turns[0].role == "system" and system and system != turns[0].content.strip():
        raise InputError("it has a system message both in its conversation and in `system`")
    if turns[0].role != "system" and (system := system or usual_system):
        turns = turns.with_turns(0, [Message("system", system)])
    if re.search("[\ud800-\udfff]", turns.to_json()):
        raise InputError("it holds half of a character, as where an emoji was cut")
    if not turns[turns.last_user].content.replace(MARKER, "").strip():
        raise InputError("the prompt is empty")
    if (size := sum(len(turn.content) for turn in turns)) > MAX_PROMPT:
        raise InputError(f"the prompt has {size:,} characters, and the limit is {MAX_PROMPT:,}")
    if sum(turn.content.count(MARKER) for turn in turns) > 1:
        raise InputError(f"the prompt holds {MARKER} more than once")
    return turns, is_chat or len(turns) > 1


def _text(cell: Any, what: str) -> str:
    if not isinstance(cell, str | int | float | None):
        raise InputError(f"the {what} is not text")
    return str(cell).replace("\r\n", "\n").strip() if clean_text(cell) else ""


def _irrelevant(cell: Any, turns: Conversation) -> list[str]:
    listed = listed_in(cell)
    parts = map(clean_text, listed) if isinstance(listed, list) else clean_text(cell).split("|")
    numbers = list(dict.fromkeys(filter(None, map(str.strip, parts))))
    if len(numbers) > MAX_IRRELEVANT:
        raise InputError(
            f"it lists {len(numbers)} irrelevant numbers, and the limit is {MAX_IRRELEVANT}"
        )
    for number in numbers:
        if not re.search("[0-9]", number):
            raise InputError(f"{number[:60]!r} is listed as irrelevant, and holds no number")
        if not any(mentions(number).search(turn.content) for turn in turns):
            raise InputError(
                f"{number[:60]!r} is listed as irrelevant, and is not in the prompt. Write it as "
                "the prompt does, with ` | ` between several"
            )
    return numbers


def _distinct(prompts: dict[int, dict[str, Any]]) -> list[dict[str, Any]]:
    """Skip exact repeats of a row, and refuse two that differ under one id or prompt."""
    kept: dict[str, dict[str, Any]] = {}
    for number, prompt in prompts.items():
        earlier = kept.setdefault(prompt["id"] or prompt["turns"], prompt | {"row": number})
        if any(str(value) != str(earlier[key]) for key, value in prompt.items()):
            same = "id" if prompt["id"] else "prompt"
            raise InputError(f"rows {earlier['row']} and {number} differ but share their {same}.")
    return list(kept.values())

"""Read a user's table of prompts."""

import logging
import math
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from numlens.answers.scales import named_scale
from numlens.conversations import Conversation, Message
from numlens.data.distractors import MARKER, NUMBER, mentions
from numlens.data.tables.cells import clean_text
from numlens.data.tables.headers import header_key, wanted_rows
from numlens.data.tables.sheets import Sheet, open_sheets
from numlens.data.tables.true_answers import true_answers
from numlens.data.tables.turns import holds_turns, parse_list, read_turns
from numlens.errors import InputError
from numlens.limits import MAX_IRRELEVANT, MAX_PROMPT, PROMPT_ROLES
from numlens.units import currency_sign

logger = logging.getLogger(__name__)

ALIASES = {
    "prompt": ("question", "problem", "input"),
    "answer": ("answer", "target", "ground_truth", "expected_output"),
    "context": ("context", "contexts", "retrieval_context", "retrieved_contexts"),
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
        A row for each prompt: `prompt`, the user's last turn without any context; `answer`, or NaN;
        `turns`, the whole conversation as JSON; `is_chat`, whether it came with roles; and `id`,
        `unit`, `scale`, `tolerance`, `group`, `entity`, `irrelevant`, `distractor` and `row`.
    """
    try:
        sheets = open_sheets(Path(path), prose=True)
        headers, unused = _headers(sheets, columns or {})
        if taken := {role: text for role, text in headers.items() if role not in (columns or {})}:
            named = ", ".join(f"`{text}` as the {role}" for role, text in taken.items())
            logger.warning("%s: took the column %s.", Path(path).name, named)
        sheet, rows, _ = wanted_rows(
            sheets, [["prompt"], ["messages"], ["instruction"]], headers, PROMPT_ROLES
        )
        if unused:
            logger.warning(
                "%s: left out the column(s) %s.", Path(path).name, ", ".join(unused)[:300]
            )
        rows = {n: cells for n, cells in rows.items() if any(map(clean_text, cells.values()))}
        if not rows:
            raise InputError("no row below the header has a prompt.")
        prompts = {number: _prompt(number, cells, system) for number, cells in rows.items()}
        cells = {
            n: (row.get("answer"), prompts[n]["unit"], prompts[n]["scale"])
            for n, row in rows.items()
        }
        for number, answer in true_answers(cells, decimal, sheet.delimiter).items():
            tolerance = _tolerance(number, rows[number].get("tolerance"), answer)
            prompts[number] |= {"answer": answer, "tolerance": tolerance}
        return pd.DataFrame(_distinct(prompts))
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _headers(sheets: list[Sheet], given: Mapping[str, str]) -> tuple[dict[str, str], list[str]]:
    """Return the header of each aliased role, and the unused headers."""
    asking = {
        "prompt",
        "messages",
        "instruction",
        *ALIASES["prompt"],
        *map(header_key, given.values()),
    }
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
    used = {header_key(headers.get(role, role)) for role in PROMPT_ROLES}
    return headers, [text for key, text in keys.items() if key and key not in used]


def _prompt(number: int, cells: dict[str, Any], system: str | None) -> dict[str, Any]:
    try:
        turns, is_chat, question = _conversation(cells, system)
        unit, scale = _unit_and_scale(clean_text(cells.get("unit")), clean_text(cells.get("scale")))
        irrelevant = _irrelevant(cells.get("irrelevant"), turns)
        distractor = _text(cells.get("distractor"), "distractor")
        if distractor and "{number}" not in distractor:
            raise InputError("its distractor needs {number}, where the irrelevant number is to go")
    except InputError as error:
        raise InputError(f"row {number}: {error}.") from None
    return {
        "prompt": question,
        "answer": math.nan,
        "scale": scale,
        "turns": turns.to_json(),
        "is_chat": is_chat,
        "unit": unit,
        **{key: clean_text(cells.get(key)) for key in ("id", "group", "entity")},
        "irrelevant": irrelevant,
        "distractor": distractor,
    }


def _conversation(
    cells: dict[str, Any], usual_system: str | None
) -> tuple[Conversation, bool, str]:
    """Return the turns, whether they came with roles, and the user's last without its context."""
    prompt, messages, system = (cells.get(role) for role in ("prompt", "messages", "system"))
    context = parse_list(cells.get("context"))
    before = [cells.get("instruction"), *(context if isinstance(context, list) else [context])]
    if not (clean_text(prompt) or clean_text(messages)):  # an instruction that needs no input
        prompt = before.pop(0)
    if clean_text(prompt) and clean_text(messages):
        raise InputError("it has both a prompt and messages. Keep one")
    if is_chat := bool(clean_text(messages)) or holds_turns(prompt):
        turns = read_turns(messages if clean_text(messages) else prompt)
    else:
        turns = Conversation.of_one(_text(prompt, "prompt"))
    question, system = turns[turns.last_user].content, _text(system, "system message")
    if parts := list(filter(None, (_text(part, "context") for part in before))):
        turns = turns.with_content(turns.last_user, "\n\n".join([*parts, question]))
    if turns[0].role == "system" and system and system != turns[0].content.strip():
        raise InputError("it has a system message both in its conversation and in `system`")
    if turns[0].role != "system" and (system := system or usual_system):
        turns = turns.with_turns(0, [Message("system", system)])
    if re.search("[\ud800-\udfff]", turns.to_json()):
        raise InputError("it holds half of a character, as where an emoji was cut")
    if not question.replace(MARKER, "").strip():
        raise InputError("the prompt is empty")
    if (size := sum(len(turn.content) for turn in turns)) > MAX_PROMPT:
        raise InputError(f"the prompt has {size:,} characters, and the limit is {MAX_PROMPT:,}")
    if sum(turn.content.count(MARKER) for turn in turns) > 1:
        raise InputError(f"the prompt holds {MARKER} more than once")
    return turns, is_chat or len(turns) > 1, question


def _unit_and_scale(unit: str, scale: str) -> tuple[str | None, float]:
    """Take a multiplier out of a unit such as "million USD", or read the cell of `scale`."""
    words = [word for word in re.findall(r"[$€£¥₹]|[^\s$€£¥₹(),]+", unit) if word != "in"]
    is_money = any(map(currency_sign, words))  # only there does a lone m or k multiply
    scaling = [w for w in words if (named_scale(w) or 0) > 1 and (is_money or len(w) > 2)]
    factors = {named_scale(word) for word in scaling}
    if scale:
        factors.add(
            float(scale)
            if re.fullmatch(r"[1-9]\d*(\.0)?|1e\+?\d\d?", scale)
            else named_scale(scale)
        )
    if None in factors or len(factors) > 1:
        raise InputError(
            f"the scale {scale!r} is none of thousand, million, billion and percent, or is not "
            "that of the unit"
        )
    rest = " ".join(word for word in words if word not in (*scaling, "of")) if scaling else unit
    return rest or None, next(iter(factors), None) or math.nan


def _tolerance(number: int, cell: Any, answer: float) -> float:
    """Return the absolute tolerance, from an amount or a share such as 2%."""
    if not (text := clean_text(cell).lstrip("±$")):
        return math.nan
    if not (size := re.fullmatch(r"(\d*[.,]?\d+(?:e-?\d+)?) ?(%?)", text)) or re.search(
        r"[1-9],\d{3}", text
    ):
        raise InputError(
            f"row {number}: the tolerance {text!r} is neither a number nor a share such as 2%."
        )
    return float(size[1].replace(",", ".")) * (abs(answer) / 100 if size[2] else 1) + 1e-9


def _text(cell: Any, what: str) -> str:
    if not isinstance(cell, str | int | float | None):
        raise InputError(f"the {what} is not text")
    return str(cell).replace("\r\n", "\n").strip() if clean_text(cell) else ""


def _irrelevant(cell: Any, turns: Conversation) -> list[str]:
    listed = parse_list(cell)
    parts = map(clean_text, listed) if isinstance(listed, list) else clean_text(cell).split("|")
    written = (_as_written(part.strip(), turns) for part in parts)
    numbers = list(dict.fromkeys(filter(None, written)))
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


def _as_written(number: str, turns: Conversation) -> str:
    """Return the prompt's spelling of a figure, which a spreadsheet may have saved as 4821.0."""
    text = turns.as_text()
    if not NUMBER.fullmatch(number) or mentions(number).search(text):
        return number
    value = float(number.replace(",", ""))
    return next((f for f in NUMBER.findall(text) if float(f.replace(",", "")) == value), number)


def _distinct(prompts: dict[int, dict[str, Any]]) -> list[dict[str, Any]]:
    """Skip exact repeats of a row, and refuse two that differ under one id or prompt."""
    kept: dict[str, dict[str, Any]] = {}
    for number, prompt in prompts.items():
        earlier = kept.setdefault(prompt["id"] or prompt["turns"], prompt | {"row": number})
        if any(str(value) != str(earlier[key]) for key, value in prompt.items()):
            same = "id" if prompt["id"] else "prompt"
            raise InputError(f"rows {earlier['row']} and {number} differ but share their {same}.")
    return list(kept.values())

"""Tokenisation, chat templates, and mapping from characters to tokens."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Any

from jinja2 import TemplateError

from numlens.answers.endings import end_of_reasoning
from numlens.conversations import Conversation, Message
from numlens.errors import InputError

# Some templates print the date, which would put other numbers in the context on another day.
TODAY, CLOCK = datetime(2024, 7, 26), re.compile(r"""strftime_now\(\s*(["'])(.*?)\1\s*\)""")
PLACEHOLDER = "\ue000"


@dataclass(frozen=True)
class Encoded:
    """A prompt as the model sees it."""

    text: str
    tokens: tuple[int, ...]
    starts: tuple[int, ...]  # where each token begins, counted from the start of the user's text

    def span(self, start: int, end: int) -> range:
        """Return the positions of the tokens that overlap this part of the user's text."""
        first = self.starts[self.token_before(start + 1)]  # one character can be several tokens
        return range(self.starts.index(first), self.token_before(end) + 1)

    def token_before(self, end: int) -> int:
        """Return the position of the last token that overlaps the user's text up to `end`.

        Only starts are used, as some tokenizers report a width of zero for ordinary words.
        """
        if len(self.starts) != len(self.tokens):
            raise InputError("This tokenizer reports no offsets, so a name cannot be edited.")
        return max(position for position, start in enumerate(self.starts) if start < end)


class Encoder:
    """Tokenises a prompt in one piece, since tokens merge across the joins of its parts."""

    def __init__(self, tokenizer: Any, context: int | None = None) -> None:
        self.tokenizer = tokenizer
        self.context = context if context and context > 0 else None  # the context length
        self._special = [token for token in tokenizer.all_special_tokens if token.strip()]
        marked = tokenizer("a", return_special_tokens_mask=True)
        first = marked["special_tokens_mask"].index(0)
        # What the tokenizer puts before a text. An end token that it appends is left off.
        self._prefix = tuple(marked["input_ids"][:first])

    @property
    def has_template(self) -> bool:
        return bool(self.tokenizer.chat_template)

    def plain(self, text: str, *, start_token: bool = False, literal: bool = False) -> Encoded:
        """Encode as the tokenizer does by default.

        `start_token` supplies BOS (else EOS) where the tokenizer adds none. With `literal`,
        text that spells a special token stays text.
        """
        lead = self._prefix
        if start_token and not lead:
            bos, eos = self.tokenizer.bos_token_id, self.tokenizer.eos_token_id
            if bos is None and eos is None:
                raise InputError("The tokenizer has no BOS or EOS token to put before a name.")
            lead = (eos if bos is None else bos,)
        return self._encode(text, lead=lead, offset=0, literal=literal)

    def chat(self, text: str, *, cut: bool = False) -> Encoded:
        """Encode a user turn, up to the model's reply or, with `cut`, to the end of `text`."""
        self._require_chat(text)
        before, _, after = self._rendered.partition(PLACEHOLDER)
        # The template supplies its own BOS.
        whole = before + text + ("" if cut else after)
        return self._encode(whole, lead=(), offset=len(before), literal=False)

    def conversation(self, turns: Conversation, *, thinking: bool = False) -> Encoded:
        """Encode turns up to the model's reply. Offsets count from the start of the whole text."""
        for turn in turns:
            self._require_chat(turn.content)
        return self._encode(
            self._render(turns, thinking=thinking), lead=(), offset=0, literal=False
        )

    def prompt(self, prompt: str | Conversation, *, thinking: bool = False) -> Encoded:
        """Encode a request's prompt, in which text that spells a special token stays text."""
        if isinstance(prompt, Conversation):
            return self.conversation(prompt, thinking=thinking)
        return self.plain(prompt, literal=True)

    def extended(self, start: Encoded, text: str) -> Encoded:
        """Return a prompt with `text` prefilled, tokenised as the start of the model's reply."""
        if self.has_template and text[:1].isalnum() and not start.text[-1:].isspace():
            text = f" {text}"
        more = self.tokenizer(text, add_special_tokens=False, split_special_tokens=True)[
            "input_ids"
        ]
        starts = (*start.starts, *[len(start.text)] * len(more)) if start.starts else ()
        return Encoded(start.text + text, (*start.tokens, *more), starts)

    def to_read(self, text: str, *, chat: bool, start_token: bool, literal: bool) -> Encoded:
        """Encode a prompt for activation capture, so that it ends on the text's last token."""
        if chat:
            return self.chat(text, cut=True)
        return self.plain(text, start_token=start_token, literal=literal)

    def before_a_digit(self, encoded: Encoded) -> tuple[int, ...]:
        """Return a prompt's tokens, plus the space before a number if that is its own token."""
        *lead, _ = self.tokenizer(" 1", add_special_tokens=False)["input_ids"]
        return (*encoded.tokens, *(() if encoded.text[-1:].isspace() else lead[-1:]))

    def continuation(self, encoded: Encoded, text: str) -> tuple[int, ...]:
        """Return the tokens of `text` as a continuation of the prompt."""
        start, joint = ("\n", "") if encoded.text[-1:].isspace() else (":", " ")
        both = self.tokenizer([start, start + joint + text], add_special_tokens=False)["input_ids"]
        return tuple(both[1][len(both[0]) :])

    def first_tokens(self, word: str) -> set[int]:
        """Return the tokens with which an answer of this word can begin."""
        spellings = [lead + form for form in (word, word.lower()) for lead in ("", " ")]
        encodings = self.tokenizer(spellings, add_special_tokens=False)["input_ids"]
        return {ids[0] for ids in encodings if self.decode(ids[:1]).strip()}

    def decode(self, tokens: list[int]) -> str:
        return self.tokenizer.decode(tokens, skip_special_tokens=True)

    def spell(self, token: int) -> str:
        """Return a token as text, or by its vocabulary entry if it is part of a character."""
        text = self.tokenizer.decode([token])
        return self.tokenizer.convert_ids_to_tokens(token) if "\ufffd" in text else text

    def _require_chat(self, text: str) -> None:
        if not self.has_template:
            raise InputError(
                "This model has no chat template. Remove `chat: true` from its entry, or `--chat`."
            )
        if spelled := [token for token in self._special if token in text]:
            raise InputError(f"The prompt {text[:200]!r} spells the special token {spelled[0]}.")

    @cached_property
    def _rendered(self) -> str:
        return self._render(Conversation.of_one(PLACEHOLDER), thinking=False)

    def _render(self, turns: Conversation, *, thinking: bool) -> str:
        try:
            text = self._apply_template(turns, thinking=thinking, prompting=True)
        except (TemplateError, TypeError) as error:
            raise InputError(f"The model's chat template refuses the turns: {error}") from None
        if lost := [turn.role for turn in turns if not _is_rendered(turn, text)]:
            raise InputError(f"The model's chat template leaves out a turn of the role {lost[0]}.")
        if thinking:
            return text
        # Some templates open a reasoning block even with thinking off.
        return text + (end_of_reasoning(after_last_turn(text, turns)) or self._reply_marker)

    @cached_property
    def _reply_marker(self) -> str:
        """What the template puts before a reply's text, and leaves to the model to write.

        In gpt-oss it names the channel of the final answer.
        """
        question = Conversation.of_one("?")
        answered = question.with_turns(1, [Message("assistant", PLACEHOLDER)])
        with suppress(TemplateError, TypeError):
            prompt = self._apply_template(question, thinking=False, prompting=True)
            whole = self._apply_template(answered, thinking=False, prompting=False)
            marker, reply, _ = whole.removeprefix(prompt).partition(PLACEHOLDER)
            if whole.startswith(prompt) and reply and marker.strip():
                return marker
        return ""

    def _apply_template(self, turns: Conversation, *, thinking: bool, prompting: bool) -> str:
        # No function can be passed to a template, so its `strftime_now` calls are rewritten.
        template = self.tokenizer.get_chat_template()
        return self.tokenizer.apply_chat_template(
            for_a_template(turns),
            chat_template=CLOCK.sub(lambda call: json.dumps(TODAY.strftime(call[2])), template),
            tokenize=False,
            add_generation_prompt=prompting,
            date_string=TODAY.strftime("%d %b %Y"),
            enable_thinking=thinking,
        )

    def _encode(self, text: str, *, lead: tuple[int, ...], offset: int, literal: bool) -> Encoded:
        encoding = self.tokenizer(
            text,
            add_special_tokens=False,
            split_special_tokens=literal,
            return_offsets_mapping=self.tokenizer.is_fast,
        )
        starts = [start - offset for start, _ in encoding.get("offset_mapping", ())]
        return Encoded(text, (*lead, *encoding["input_ids"]), (*[-1] * len(lead), *starts))


def for_a_template(turns: Conversation) -> list[dict[str, Any]]:
    """Return the turns as a server hands them to a chat template.

    The protocol has a tool call's arguments as JSON text, and templates take them as a mapping.
    """
    messages = [turn.as_dict() for turn in turns]
    for call in (call for message in messages for call in message.get("tool_calls", ())):
        function = call.get("function") or call
        if isinstance(arguments := function.get("arguments"), str):
            try:
                function["arguments"] = json.loads(arguments.strip() or "{}")
            except ValueError:
                raise InputError(
                    f"A tool call's arguments are no JSON: {arguments[:200]}"
                ) from None
    return messages


def after_last_turn(text: str, turns: Conversation) -> str:
    """Return the generation prompt that a template put after the last turn."""
    return text.rpartition(turns[-1].content.strip() or text)[2]


def _is_rendered(turn: Message, text: str) -> bool:
    """Say whether any of a turn is in the text. A template may trim or escape some of it."""
    return (
        turn.role == "assistant"
        or max(re.findall(r"[A-Za-z0-9]+", turn.content), key=len, default="") in text
    )


def load_tokenizer(folder: Path, adapter: Path | None = None) -> Any:
    """Load a model's tokenizer, or the one that its adapter was trained with."""
    from transformers import AutoTokenizer

    if adapter and (adapter / "tokenizer_config.json").exists():
        folder = adapter
    try:
        return AutoTokenizer.from_pretrained(
            folder, trust_remote_code=False, clean_up_tokenization_spaces=False
        )
    except (OSError, ValueError) as error:
        raise InputError(
            f"The tokenizer in {folder} cannot be loaded. If its files are missing, save them "
            f"there, or run once with the network. transformers says: {error}"
        ) from None

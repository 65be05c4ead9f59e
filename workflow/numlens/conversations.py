"""A conversation's turns, and the two ways in which tables hold them: as JSON and as plain text."""

import json
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

ROLES = ("system", "user", "assistant", "tool")
FAILED, REFUSED = "failed", "refused"  # why a request to a server can get no reply
THINK = "\nLet's think step by step."
UNASKED = "not asked"  # as the gate had stopped
# Why a server's reply is unread, in words that say how to read it.
TOOL_CALL = "a tool call, which `--extract json:PATH` can read"
ONLY_REASONING = (
    "text in `reasoning_content` alone, which `--extract regex:PATTERN` can read until the "
    "server's reasoning parser is fixed"
)


class Message(NamedTuple):
    role: str
    content: str
    extra: str = ""  # JSON of any further fields, such as an assistant's `tool_calls`

    def as_dict(self) -> dict[str, Any]:
        """Return it as the OpenAI protocol and chat templates take it."""
        return {"role": self.role, "content": self.content, **json.loads(self.extra or "{}")}

    def shown(self) -> str:
        """Return its content, and then its further fields, for a person to read."""
        fields = json.dumps(json.loads(self.extra), ensure_ascii=False) if self.extra else ""
        return "\n".join(filter(None, [self.content, fields]))


class Conversation(tuple[Message, ...]):
    """Turns, to the last of which the model is to reply."""

    @classmethod
    def of_one(cls, text: str) -> "Conversation":
        return cls([Message("user", text)])

    @classmethod
    def from_dicts(cls, turns: Iterable[Mapping[str, Any]]) -> "Conversation":
        def message(role: str, content: str, **extra: Any) -> Message:
            return Message(role, content, json.dumps(extra, sort_keys=True) if extra else "")

        return cls(message(**turn) for turn in turns)

    @classmethod
    def from_json(cls, text: str) -> "Conversation":
        return cls.from_dicts(json.loads(text))

    def to_json(self) -> str:
        return json.dumps([message.as_dict() for message in self], ensure_ascii=False)

    def as_text(self) -> str:
        """Return the turns with their roles, or a lone user's turn as it is."""
        if len(self) == 1:
            return self[0].content
        return "\n".join(f"{turn.role.capitalize()}: {turn.content}" for turn in self)

    def as_sent(self, cue: str, *, chat: bool, reasons: bool = False) -> "Conversation | str":
        """Return the turns for a `chat`, or else the text that a model is to continue."""
        if not chat:
            return self.as_text() + THINK if reasons else (self.as_text() + cue).rstrip(" ")
        last = self.last_user
        return self.with_content(last, self[last].content + THINK) if reasons else self

    def abridged(self) -> str:
        """Return the turns for a table to show, less the middle of a long conversation."""
        text = Conversation(Message(turn.role, turn.shown()) for turn in self).as_text()
        return text if len(text) <= 3000 else f"{text[:1000]} […] {text[-2000:]}"

    @property
    def last_user(self) -> int:
        """The place of the user's last turn."""
        return max(place for place, turn in enumerate(self) if turn.role == "user")

    def with_content(self, place: int, content: str) -> "Conversation":
        return Conversation(
            [*self[:place], self[place]._replace(content=content), *self[place + 1 :]]
        )

    def with_turns(self, place: int, turns: Iterable[Message]) -> "Conversation":
        return Conversation([*self[:place], *turns, *self[place:]])

"""A request's body, and what comes back: a completion, or a failure."""

from dataclasses import dataclass
from typing import Any, NamedTuple

Body = dict[str, Any]  # a chat's has `messages`, and a completion's a `prompt`

# The only trusted values of `finish_reason`.
ENDED = ("stop", "eos", "eos_token", "end_turn", "stop_sequence", "tool_calls", "function_call")
TOO_LONG = ("length", "max_tokens", "model_length")
FILTERED = "content_filter"


class Completion(NamedTuple):
    """A server's raw reply, with any secret redacted."""

    choice: dict[str, Any]
    usage: dict[str, Any]
    sampled: bool = False  # whether it was asked for at a temperature other than 0

    @classmethod
    def refusal(cls, cause: str) -> "Completion":
        return cls({"finish_reason": FILTERED, "error": cause}, {})

    @property
    def message(self) -> dict[str, Any]:
        return self.choice.get("message") or {}

    @property
    def reason(self) -> str:
        return str(self.choice.get("finish_reason")).lower()

    @property
    def text(self) -> str:
        """What a user would be shown, which of a list of parts is those that are text."""
        content = (self.message.get("content") if self.message else self.choice.get("text")) or ""
        if not isinstance(content, list):
            return content
        return "".join(part["text"] for part in content if part["type"] in ("text", "output_text"))

    @property
    def reasoning(self) -> str:
        """What the server set apart as the model's thinking."""
        return str(self.message.get("reasoning_content") or self.message.get("reasoning") or "")

    def tokens(self, kind: str) -> int:
        """Return the reported count of `prompt`, `completion` or `total` tokens, or else 0."""
        count = self.usage.get(f"{kind}_tokens")
        return count if isinstance(count, int) else 0

    @property
    def written(self) -> int:
        """The tokens that the model wrote. Some servers count thinking only in their total."""
        return max(self.tokens("completion"), self.tokens("total") - self.tokens("prompt"))

    @property
    def is_broken_off(self) -> bool:
        """Whether it ends for a reason such as abort or error, which leaves half a reply."""
        return self.reason not in ENDED + TOO_LONG and not self.reason.startswith(FILTERED)


@dataclass
class Failure(Exception):
    """Why one request got no completion."""

    cause: str
    retries: int = 0  # the most to attempt
    pause: float | None = None  # the server's Retry-After
    fatal: bool = False  # whether it is known not to be specific to this request
    rejection: str = ""  # the server's words, if it found fault with the body
    forbidden: bool = False  # if so, and other requests succeed, this one was refused

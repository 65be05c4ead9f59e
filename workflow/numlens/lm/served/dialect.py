"""What a server needs changed in each request, as its own replies show."""

import re
from collections.abc import Collection
from dataclasses import dataclass, replace

from numlens.answers.endings import after_reasoning
from numlens.lm.served.completions import TOO_LONG, Body, Completion

LIMITS = ("max_tokens", "max_completion_tokens")
FIRST_ROOM, MOST_ROOM, LEAST_ROOM = 4096, 16384, 256  # tokens to think in
OVER_THE_CONTEXT = re.compile(
    r"too (?:large|long|high|many)|exceed|context|at most|less than", re.I
)


@dataclass(frozen=True)
class Dialect:
    """Changes to the body that numlens would send. None touches a key that the user has `set`."""

    set: Collection[str] = ()
    limit_key: str = LIMITS[0]
    takes_temperature: bool = True
    room: int = 0  # added to the token limit, which thinking counts towards
    most_room: int = MOST_ROOM

    @property
    def _sets_limit(self) -> bool:
        return not any(key in self.set for key in LIMITS)

    def applied(self, body: Body) -> Body:
        body = dict(body)
        if self._sets_limit:
            body[self.limit_key] = body.pop(LIMITS[0]) + self.room
        if not self.takes_temperature:
            body.pop("temperature", None)
        return body

    def after_rejection(self, said: str) -> "Dialect":
        """Return what to try after an error in these words, or itself if they suggest nothing."""
        if self.room and OVER_THE_CONTEXT.search(said):
            room = self.room // 2 if self.room > LEAST_ROOM else 0
            return replace(self, room=room, most_room=room)
        if self._sets_limit and self.limit_key == LIMITS[0] and LIMITS[0] in said:
            return replace(self, limit_key=LIMITS[1])
        if "temperature" in said.lower() and "temperature" not in self.set:
            return replace(self, takes_temperature=False)
        return self

    def after_reply(self, completion: Completion) -> "Dialect":
        """Return one with more room if the limit cut off a model that thinks, or else itself."""
        if not (self._sets_limit and completion.reason in TOO_LONG and _thinks(completion)):
            return self
        return replace(self, room=min(max(FIRST_ROOM, 4 * self.room), self.most_room))


def _thinks(completion: Completion) -> bool:
    """Say whether some of a reply's tokens went into thinking, which a server may hide."""
    details, text = completion.usage.get("completion_tokens_details") or {}, completion.text
    in_parts = isinstance(completion.message.get("content"), list)
    is_shown = completion.reasoning or in_parts or after_reasoning(text) != text
    is_hidden = completion.message and len(text) <= completion.tokens("completion") // 2
    return bool(is_shown or is_hidden or details.get("reasoning_tokens"))

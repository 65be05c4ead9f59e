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
LIMIT_REACHED = re.compile(r"limit was reached", re.I)


@dataclass(frozen=True)
class Dialect:
    """Changes to the body that numlens would send. None touches a key that the user has `set`."""

    set: Collection[str] = ()
    renames_limit: bool = False
    drops_temperature: bool = False
    room: int = 0  # added to the token limit, which thinking counts towards
    has_tried_room: bool = False
    # These two are of one request. Its prompt may leave less of the context than others do.
    most_room: int = MOST_ROOM
    thinks: bool = False

    @property
    def _sets_limit(self) -> bool:
        return not any(key in self.set for key in LIMITS)

    def applied(self, body: Body) -> Body:
        body = dict(body)
        if self._sets_limit:
            body[LIMITS[self.renames_limit]] = body.pop(LIMITS[0]) + self.room
        if self.drops_temperature:
            body.pop("temperature", None)
        return body

    def after_rejection(self, said: str) -> "Dialect":
        """Return what to try after an error in these words, or itself if they suggest nothing."""
        if self._sets_limit and LIMIT_REACHED.search(said):
            return replace(self._with_more_room(), thinks=True)
        if self.room and OVER_THE_CONTEXT.search(said):
            room = self.room // 2 if self.room > LEAST_ROOM else 0
            return replace(self, room=room, most_room=room)
        if self._sets_limit and not self.renames_limit and LIMITS[0] in said:
            return replace(self, renames_limit=True)
        if "temperature" in said.lower() and "temperature" not in self.set:
            return replace(self, drops_temperature=True)
        return self

    def after_reply(self, completion: Completion) -> "Dialect":
        """Return one with more room if the limit cut off a model that thinks.

        Where the template opens the block of reasoning, only its end shows. So the first long reply
        that is cut off gets room as a trial.
        """
        seen = replace(self, thinks=self.thinks or _shows_thinking(completion))
        is_trial = not self.has_tried_room and completion.tokens("completion") >= LEAST_ROOM
        is_cut_off = self._sets_limit and completion.reason in TOO_LONG
        return seen._with_more_room() if is_cut_off and (seen.thinks or is_trial) else seen

    def learning_from(self, other: "Dialect") -> "Dialect":
        """Return it with the changes of another, under which a request has succeeded."""
        return replace(
            self,
            renames_limit=self.renames_limit or other.renames_limit,
            drops_temperature=self.drops_temperature or other.drops_temperature,
            room=max(self.room, other.room * other.thinks),
            has_tried_room=self.has_tried_room or other.has_tried_room,
        )

    def _with_more_room(self) -> "Dialect":
        room = min(max(FIRST_ROOM, 4 * self.room), self.most_room)
        return replace(self, room=room, has_tried_room=True)


def _shows_thinking(completion: Completion) -> bool:
    """Say whether some of a reply's tokens went into thinking, which a server may hide."""
    details, text = completion.usage.get("completion_tokens_details") or {}, completion.text
    in_parts = isinstance(completion.message.get("content"), list)
    is_shown = completion.reasoning or in_parts or after_reasoning(text) != text
    is_chat = completion.message or "text" not in completion.choice
    is_hidden = is_chat and len(text) <= completion.written // 2
    return bool(is_shown or is_hidden or details.get("reasoning_tokens"))

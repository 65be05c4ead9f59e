"""The engine's tokenised requests and in-progress generations."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any

from numlens.conversations import Conversation
from numlens.lm.interface import Generate, Request, Tokens
from numlens.lm.interventions import Intervention, each
from numlens.lm.local.tokens import Encoder

Place = tuple[int, int]  # in a pass: the row of the batch, and the token of that row
# A token of a pass: what identifies the text up to it, and the lowest layer edited up to it.
Origin = tuple[Hashable, float]
UNEDITED = float("inf")


@dataclass(frozen=True, eq=False)
class Task:
    place: int  # of the request, among those of its call
    request: Request[Any]
    tokens: Tokens
    edits: tuple[Intervention, ...] = ()
    max_tokens: int = 0  # to generate, within the context length

    def edits_by_position(self) -> dict[int, list[Intervention]]:
        by_position: dict[int, list[Intervention]] = {}
        for edit in self.edits:
            by_position.setdefault(edit.position, []).append(edit)
        return by_position


@dataclass(eq=False)
class Continuation:
    """A reply that is being generated."""

    task: Task
    request: Generate
    tokens: list[int] = field(default_factory=list)
    text: str = ""
    mass: float | None = None
    forced: bool = False
    capped: bool = False
    finished: bool = False

    @property
    def is_open(self) -> bool:
        return not self.finished and len(self.tokens) < self.task.max_tokens


def as_task(place: int, request: Any, encoder: Encoder) -> Task:
    """Encode a request's prompt, if it is not tokens already."""
    if not isinstance(request, Generate):
        return Task(place, request, request.tokens, each(request.edits))
    prompt, most = request.prompt, request.max_tokens
    if isinstance(prompt, str | Conversation):
        prompt = encoder.prompt(prompt, thinking=request.thinking).tokens
    if request.shorten and encoder.context:
        most = min(most, encoder.context - len(prompt))
    return Task(place, request, prompt, each(request.edits), most)

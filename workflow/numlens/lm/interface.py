"""What a model can be asked: two protocols, and a request and a reply for each kind of work."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Generic, Protocol, TypeVar

from numlens.answers.endings import line_ended
from numlens.arrays import Floats
from numlens.conversations import Conversation
from numlens.lm.interventions import Edits

Tokens = tuple[int, ...]
Reply = TypeVar("Reply")
# Replies that became ready together, each with the place of its request.
Batch = list[tuple[int, Any]]


@dataclass(frozen=True, kw_only=True)
class Request(Generic[Reply]):
    """Something to ask of a model. Only a white-box one can apply `edits`."""

    edits: Edits = None
    reply_type: ClassVar[type]


@dataclass(frozen=True)
class Text:
    text: str
    finished: bool  # False if the token limit ended it
    tokens: list[int] = field(default_factory=list)  # a server tells none
    mass: float | None = None  # under numeric decoding, the model's own chance of a number
    forced: bool = False  # whether it would have begun otherwise
    capped: bool = False  # whether its digits ran on until they were stopped
    fault: str = ""  # of a server: failed or refused
    tool_call: str = ""  # the arguments of a server's first one, as JSON
    reasoning: str = ""  # of a server that left the text empty
    sampled: bool = False  # whether a server was asked at a temperature other than 0


@dataclass(frozen=True)
class Generate(Request[Text]):
    """Continue a prompt greedily."""

    prompt: str | Conversation | Tokens
    max_tokens: int
    # Says from the text so far whether the reply is over. The cache tells it by its name.
    ended: Callable[[str], bool] = line_ended
    digits: int = 0  # if any, make the reply begin with a number, and stop that at this many
    thinking: bool = False  # whether a conversation's template may open a block of reasoning
    shorten: bool = False  # whether to lower `max_tokens` to the model's room, and not to refuse
    repeat: int = 0  # another value asks a server afresh
    reply_type = Text


@dataclass(frozen=True)
class States:
    states: Floats  # (layers + 1, hidden), float32


@dataclass(frozen=True)
class Capture(Request[States]):
    """Read the last token's state at every layer, or the mean of the last `pool` tokens'.

    To read an earlier token, ask for the prompt cut there: the two share their computation.
    """

    tokens: Tokens
    pool: int = 1
    reply_type = States


@dataclass(frozen=True)
class Choice:
    logits: list[float]  # of the options, computed in float32
    mass: float  # the probability of all the options together


@dataclass(frozen=True)
class Choose(Request[Choice]):
    """Read the next token's logits for these `options`."""

    tokens: Tokens
    options: Tokens
    reply_type = Choice


@dataclass(frozen=True)
class Likelihood:
    logprob: float
    by_head: list[float] = field(default_factory=list)  # for `Attribute`, block by block


@dataclass(frozen=True)
class Score(Request[Likelihood]):
    """Read the log-probability of the last `count` tokens."""

    tokens: Tokens
    count: int
    reply_type = Likelihood


@dataclass(frozen=True)
class Attribute(Request[Likelihood]):
    """Score, and estimate by a gradient what each head would add with its output for `other`."""

    tokens: Tokens
    count: int
    other: Tokens  # a prompt of the same length
    reply_type = Likelihood


class TextModel(Protocol):
    """A model that generates text: a local one, or one behind a server.

    A model implements `has_template` and `run`, and inherits the rest.
    """

    @property
    def has_template(self) -> bool:
        """Whether it takes conversations."""

    def run(self, requests: Sequence[Generate], label: str = "") -> Iterator[Batch]:
        """Yield the replies as they become ready. A `label` turns on a progress bar."""

    def generate(self, requests: Sequence[Generate], label: str = "") -> list[Text]:
        """Return each prompt's continuation."""
        return in_order(self.run(requests, label))


class WhiteBoxModel(TextModel, Protocol):
    """A model whose activations and logits can be read and edited."""

    def run(self, requests: Sequence[Request[Any]], label: str = "") -> Iterator[Batch]:
        """Answer requests of any kinds, which share the computation of their common prefixes."""

    def capture(self, requests: Sequence[Capture], label: str = "") -> list[States]:
        """Return each prompt's hidden states at every layer."""
        return in_order(self.run(requests, label))

    def choose(self, requests: Sequence[Choose], label: str = "") -> list[Choice]:
        """Return the logits of each prompt's options."""
        return in_order(self.run(requests, label))

    def score(self, requests: Sequence[Score | Attribute], label: str = "") -> list[Likelihood]:
        """Return the log-probability of each prompt's last tokens."""
        return in_order(self.run(requests, label))


def in_order(batches: Iterable[Batch]) -> list[Any]:
    """Return the replies of a `run` in the order of their requests."""
    by_place = dict(pair for batch in batches for pair in batch)
    return [by_place[place] for place in range(len(by_place))]

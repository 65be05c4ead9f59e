"""Format a user's prompts as chats or plain text, and generate the replies.

A prompt is a row with `turns`, a conversation as JSON, and `cue`, which makes a plain model answer
and is empty for an open sentence.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from numlens.answers.endings import NEXT_QUESTION, end_of_reasoning, reply_ended, sentence_ended
from numlens.conversations import Conversation
from numlens.errors import InputError
from numlens.limits import MOST_DIGITS
from numlens.lm.interface import Generate, Text, TextModel
from numlens.lm.local.tokens import Encoded, Encoder
from numlens.lm.settings import GenerationSettings

SHORT_REPLY = 32  # tokens, which is room for any number and its unit
CONCLUDE = "\nSo the answer, as one number, is:"
LEAD_IN = "The answer is"  # before a number that is scored in a chat, and not generated


@dataclass
class Record:
    """The result for one prompt. Each field is a column of `ask`'s table."""

    answer: str
    finished: bool
    chat: bool  # whether it went through the template
    numeric: bool  # whether the answer had to begin with a number
    forced: bool  # and would have begun otherwise
    fault: str  # of a server
    tokens: list[int]
    reasoning: str = ""
    tool_call: str = ""
    sampled: bool = False


def as_asked(
    turns: Conversation, cue: str, *, has_template: bool, generation: GenerationSettings
) -> Any:
    """Return the conversation if it goes through the template, or else the text to continue."""
    chat = bool(cue) and has_template if generation.chat is None else generation.chat
    return turns.as_sent(cue, chat=chat)


def encoded(turns: str, cue: str, encoder: Encoder, generation: GenerationSettings) -> Encoded:
    """Encode a prompt up to where the model's reply begins."""
    conversation = Conversation.from_json(turns)
    return encoder.prompt(
        as_asked(conversation, cue, has_template=encoder.has_template, generation=generation)
    )


def encoded_with_prefill(
    turns: str, cue: str, encoder: Encoder, generation: GenerationSettings
) -> Encoded:
    """As `encoded`, but prefill a chat's reply with `LEAD_IN`, so a number comes next."""
    conversation = Conversation.from_json(turns)
    prompt = as_asked(conversation, cue, has_template=encoder.has_template, generation=generation)
    start = encoder.prompt(prompt)
    return start if isinstance(prompt, str) else encoder.extended(start, LEAD_IN)


def require_context_fits(
    prompts: pd.DataFrame, encoder: Encoder, generation: GenerationSettings, added: int
) -> None:
    """Raise if the context cannot fit a prompt, `added` distractor tokens and a short reply."""
    if not encoder.context:
        return
    needed = added + SHORT_REPLY
    if generation.reasoning:
        needed += generation.reasoning + SHORT_REPLY
    for prompt in prompts.itertuples():
        count = len(encoded(prompt.turns, prompt.cue, encoder, generation).tokens)
        if count + needed > encoder.context:
            place = f"row {prompt.row}" if hasattr(prompt, "row") else prompt.case
            raise InputError(
                f"The prompt of {place} has {count} tokens and needs {needed} more for its "
                f"distractor and answer, but the model has room for {encoder.context}. Shorten it."
            )


def ask(
    model: TextModel, prompts: pd.DataFrame, generation: GenerationSettings, label: str = ""
) -> pd.DataFrame:
    """Return a `Record` of what the model said to each prompt, as a table with the same index.

    A row's `repeat`, if it has one, tells a server's second reply to a prompt from its first.
    """
    exchanges = [_Exchange(row, generation, model.has_template) for row in prompts.itertuples()]
    firsts = model.generate([exchange.first_request() for exchange in exchanges], label)
    records = [exchange.record(reply) for exchange, reply in zip(exchanges, firsts, strict=True)]
    pending = [n for n, record in enumerate(records) if exchanges[n].concludes and not record.fault]
    requests = [exchanges[n].concluding_request(records[n]) for n in pending]
    for n, reply in zip(pending, model.generate(requests, label) if pending else [], strict=True):
        records[n] = exchanges[n].record(reply, reasoning=records[n].answer)
    return as_table(records, prompts.index)


def as_table(records: list[Record], index: pd.Index) -> pd.DataFrame:
    return pd.DataFrame(map(vars, records), index, list(Record.__annotations__))


@dataclass(frozen=True)
class _Exchange:
    """Builds one prompt's requests, and the `Record` of their replies."""

    row: Any
    generation: GenerationSettings
    has_template: bool

    @cached_property
    def prompt(self) -> str | Conversation:
        turns, cue = Conversation.from_json(self.row.turns), self.row.cue
        prompt = as_asked(turns, cue, has_template=self.has_template, generation=self.generation)
        reasons = bool(self.generation.reasoning)
        return turns.as_sent(cue, chat=not isinstance(prompt, str), reasons=reasons)

    @property
    def chat(self) -> bool:
        return not isinstance(self.prompt, str)

    @property
    def numeric(self) -> bool:
        """Whether to force a number. In a chat that adds errors: even "$" cannot come first."""
        return self.generation.decoding == "numeric" and not self.chat

    @property
    def concludes(self) -> bool:
        """Whether a second request must get the answer, as plain reasoning has no turn end."""
        return bool(self.generation.reasoning) and not self.chat

    def first_request(self) -> Generate:
        limit = self.generation.reasoning or self.generation.max_new_tokens
        numeric, thinking = self.numeric and not self.concludes, bool(self.generation.reasoning)
        brief = not (self.row.cue or self.chat or self.concludes)  # it only ends an open sentence
        return self._request(self.prompt, limit, numeric=numeric, brief=brief, thinking=thinking)

    def concluding_request(self, record: Record) -> Generate:
        # A model that is shown the "1" of a "15" that was cut off will give that as its answer.
        answer = record.answer if record.finished else record.answer.rstrip("0123456789.,")
        reasoning = NEXT_QUESTION.split(answer)[0].rstrip()
        text = f"{self.prompt}{reasoning}{end_of_reasoning(reasoning).rstrip()}{CONCLUDE}"
        return self._request(text, SHORT_REPLY, numeric=self.numeric, brief=True)

    def record(self, reply: Text, reasoning: str = "") -> Record:
        return Record(
            answer=reply.text,
            finished=reply.finished and not reply.capped,
            chat=self.chat,
            numeric=self.numeric,
            forced=reply.forced,
            fault=reply.fault,
            tokens=reply.tokens,
            reasoning=reasoning or reply.reasoning,
            tool_call=reply.tool_call,
            sampled=reply.sampled,
        )

    def _request(
        self,
        prompt: str | Conversation,
        limit: int,
        *,
        numeric: bool,
        brief: bool = False,
        thinking: bool = False,
    ) -> Generate:
        return Generate(
            prompt,
            limit,
            ended=sentence_ended if numeric or brief else reply_ended,
            digits=MOST_DIGITS if numeric else 0,
            thinking=thinking and self.chat,
            shorten=True,
            repeat=int(getattr(self.row, "repeat", 0)),
        )

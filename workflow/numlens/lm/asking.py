"""Ask a model a user's prompts as that user would, and once more where a reply gives no number.

A prompt is a row with `turns`, a conversation as JSON; `cue`, which makes a plain model answer and
is empty for an open sentence; and `name`, `unit` and `axis`, for the reader of answers.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from numlens.answers.endings import NEXT_QUESTION, end_of_reasoning, reply_ended, sentence_ended
from numlens.answers.tables import is_refusal, read_first_reply
from numlens.conversations import Conversation, Message
from numlens.errors import InputError
from numlens.limits import MOST_DIGITS
from numlens.lm.interface import Generate, Text, TextModel, replies
from numlens.lm.local.tokens import Encoded, Encoder
from numlens.lm.settings import Manner

SHORT_REPLY = 32  # tokens, which is room for any number and its unit
THINK, CONCLUDE = "\nLet's think step by step.", "\nSo the answer, as one number, is:"
NUMBER_ALONE = "What is your final answer? Reply with the number alone."
LEAD_IN = "The answer is"  # before a number that is scored in a chat, and not generated


@dataclass
class Record:
    """What is kept of one prompt's replies. Each field is a column of `ask`'s table."""

    answer: str
    finished: bool
    chat: bool  # whether it went through the template
    numeric: bool  # whether the answer had to begin with a number
    forced: bool  # and would have begun otherwise
    fault: str  # of a server
    tokens: list[int]
    reasoning: str = ""
    asked_again: bool = False
    second_answer: str = ""
    second_finished: bool = False


def as_asked(turns: Conversation, cue: str, *, has_template: bool, manner: Manner) -> Any:
    """Return the conversation if it goes through the template, or else the text to continue."""
    chat = bool(cue) and has_template if manner.chat is None else manner.chat
    return turns if chat else (turns.as_text() + cue).rstrip(" ")


def encoded(turns: str, cue: str, encoder: Encoder, manner: Manner) -> Encoded:
    """Encode a prompt up to where the model's reply begins."""
    conversation = Conversation.from_json(turns)
    return encoder.prompt(
        as_asked(conversation, cue, has_template=encoder.has_template, manner=manner)
    )


def up_to_the_number(turns: str, cue: str, encoder: Encoder, manner: Manner) -> Encoded:
    """As `encoded`, with the words after which a chat's reply would state its number at once."""
    conversation = Conversation.from_json(turns)
    prompt = as_asked(conversation, cue, has_template=encoder.has_template, manner=manner)
    start = encoder.prompt(prompt)
    return start if isinstance(prompt, str) else encoder.extended(start, LEAD_IN)


def require_room(prompts: pd.DataFrame, encoder: Encoder, manner: Manner, added: int) -> None:
    """Refuse a prompt that leaves no room for `added` tokens of a distractor, and a short reply."""
    if not encoder.context:
        return
    needed = added + SHORT_REPLY
    if manner.reasoning:
        needed += manner.reasoning + SHORT_REPLY
    for prompt in prompts.itertuples():
        count = len(encoded(prompt.turns, prompt.cue, encoder, manner).tokens)
        if count + needed > encoder.context:
            place = f"row {prompt.row}" if hasattr(prompt, "row") else prompt.case
            raise InputError(
                f"The prompt of {place} has {count} tokens and needs {needed} more for its "
                f"distractor and answer, but the model has room for {encoder.context}. Shorten it."
            )


def ask(model: TextModel, prompts: pd.DataFrame, manner: Manner, label: str = "") -> pd.DataFrame:
    """Return a `Record` of what the model said to each prompt, as a table with the same index.

    A row's `repeat`, if it has one, tells a server's second reply to a prompt from its first.
    """
    exchanges = [_Exchange(row, manner, model.has_template) for row in prompts.itertuples()]
    firsts = replies(model, [exchange.first_request() for exchange in exchanges], label)
    records = [exchange.record(reply) for exchange, reply in zip(exchanges, firsts, strict=True)]
    rows = prompts[["name", "unit", "axis"]].join(_table(records, prompts.index)).itertuples()
    unanswered = [
        (exchange, record)
        for exchange, record, row in zip(exchanges, records, rows, strict=True)
        if not (record.fault or is_refusal(record.answer))
        and (exchange.concludes or read_first_reply(row).value is None)
    ]
    requests = [exchange.second_request(record) for exchange, record in unanswered]
    seconds = replies(model, requests, label and "Asking again") if requests else []
    for (exchange, record), reply in zip(unanswered, seconds, strict=True):
        exchange.record_second(record, reply)
    return _table(records, prompts.index)


def _table(records: list[Record], index: pd.Index) -> pd.DataFrame:
    return pd.DataFrame(map(vars, records), index, list(Record.__annotations__))


@dataclass(frozen=True)
class _Exchange:
    """One prompt's requests, and what is kept of their replies."""

    row: Any
    manner: Manner
    has_template: bool

    @cached_property
    def prompt(self) -> str | Conversation:
        turns, cue = Conversation.from_json(self.row.turns), self.row.cue
        prompt = as_asked(turns, cue, has_template=self.has_template, manner=self.manner)
        if not self.manner.reasoning:
            return prompt
        if isinstance(prompt, str):
            return turns.as_text() + THINK
        return turns.with_content(turns.last_user, turns[turns.last_user].content + THINK)

    @property
    def chat(self) -> bool:
        return not isinstance(self.prompt, str)

    @property
    def numeric(self) -> bool:
        """In a chat a forced digit invents errors: the model cannot even write "$" first."""
        return self.manner.decoding == "numeric" and not self.chat

    @property
    def concludes(self) -> bool:
        """Whether the first reply is only reasoning, which has no turn to end it."""
        return bool(self.manner.reasoning) and not self.chat

    def first_request(self) -> Generate:
        most = self.manner.reasoning or self.manner.max_new_tokens
        numeric, thinking = self.numeric and not self.concludes, bool(self.manner.reasoning)
        brief = not (self.row.cue or self.chat or self.concludes)  # it only ends an open sentence
        return self._request(self.prompt, most, numeric=numeric, brief=brief, thinking=thinking)

    def second_request(self, record: Record) -> Generate:
        # A model that is shown the "1" of a "15" that was cut off will give that as its answer.
        answer = record.answer if record.finished else record.answer.rstrip("0123456789.,")
        said = NEXT_QUESTION.split(answer)[0].rstrip()
        said += end_of_reasoning(said).rstrip()
        if isinstance(self.prompt, str):
            return self._request(
                self.prompt + said + CONCLUDE, SHORT_REPLY, numeric=self.numeric, brief=True
            )
        turns = Conversation.from_json(self.row.turns)
        more = [Message("assistant", said), Message("user", NUMBER_ALONE)]
        return self._request(turns.with_turns(len(turns), more), SHORT_REPLY, numeric=False)

    def record(self, reply: Text) -> Record:
        return Record(
            answer=reply.text,
            finished=reply.finished and not reply.capped,
            chat=self.chat,
            numeric=self.numeric and not self.concludes,
            forced=reply.forced,
            fault=reply.fault,
            tokens=reply.tokens,
        )

    def record_second(self, record: Record, reply: Text) -> None:
        record.numeric, record.forced = self.numeric, record.forced or reply.forced
        record.fault, finished = reply.fault, reply.finished and not reply.capped
        if self.concludes:
            record.reasoning, record.answer, record.finished = record.answer, reply.text, finished
        else:
            record.asked_again = True
            record.second_answer, record.second_finished = reply.text, finished

    def _request(
        self,
        prompt: str | Conversation,
        most: int,
        *,
        numeric: bool,
        brief: bool = False,
        thinking: bool = False,
    ) -> Generate:
        return Generate(
            prompt,
            most,
            ended=sentence_ended if numeric or brief else reply_ended,
            digits=MOST_DIGITS if numeric else 0,
            thinking=thinking and self.chat,
            shorten=True,
            repeat=int(getattr(self.row, "repeat", 0)),
        )

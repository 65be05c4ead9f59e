"""Ask a model a user's prompts as that user would, and once more where a reply gives no number."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from numlens.answers.endings import NEXT_QUESTION, end_of_reasoning, reply_ended, sentence_ended
from numlens.answers.tables import read_first_reply
from numlens.errors import InputError
from numlens.lm.requests import Reply, Request
from numlens.lm.running import Running
from numlens.lm.settings import Manner
from numlens.lm.tokens import Encoded, Encoder, Message

SHORT_REPLY = 32  # tokens, which is room for any number and its unit
MOST_DIGITS = 18
THINK, CONCLUDE = "\nLet's think step by step.", "\nSo the answer, as one number, is:"
NUMBER_ALONE = "What is your final answer? Reply with the number alone."
LEAD_IN = "The answer is"  # before a number that is scored in a chat, and not generated


def is_chat(prompt: Any, encoder: Encoder, manner: Manner) -> bool:
    """Say whether a row goes through the template. One with no `cue` stops in mid-sentence."""
    return bool(prompt.cue) and encoder.has_template if manner.chat is None else manner.chat


def encoded(prompt: Any, text: str, encoder: Encoder, manner: Manner) -> Encoded:
    """Encode a text in the place of a row's own, up to where the model's reply begins."""
    if is_chat(prompt, encoder, manner):
        return encoder.conversation([Message("user", text)])
    return encoder.plain((text + prompt.cue).rstrip(" "), literal=True)


def up_to_the_number(prompt: Any, text: str, encoder: Encoder, manner: Manner) -> Encoded:
    """As `encoded`, with the words after which a chat's reply would state its number at once."""
    start = encoded(prompt, text, encoder, manner)
    if not is_chat(prompt, encoder, manner):
        return start
    return encoder.extended(start, LEAD_IN)


def require_room(prompts: pd.DataFrame, encoder: Encoder, manner: Manner, added: int) -> None:
    """Refuse a prompt that leaves no room for `added` tokens of a distractor, and a short reply."""
    needed = added + manner.reasoning + SHORT_REPLY * (2 if manner.reasoning else 1)
    for prompt in prompts.itertuples() if encoder.context else ():
        count = len(encoded(prompt, prompt.text, encoder, manner).tokens)
        if count + needed > (encoder.context or 0) > 0:
            place = f"row {prompt.row}" if hasattr(prompt, "row") else prompt.case
            raise InputError(
                f"The prompt of {place} has {count} tokens and needs {needed} more for its "
                f"distractor and answer, but the model has room for {encoder.context}. Shorten it."
            )


def ask(running: Running, prompts: pd.DataFrame, manner: Manner, label: str) -> pd.DataFrame:
    """Return what the model said to rows of text, cue, name, unit and axis.

    The columns are `prompt`, as the model saw it, `answer` and `finished`; `chat`; `numeric`, if
    the answer had to begin with a number, and `forced`, if it would have begun otherwise; and
    `asked_again`, with `second_answer` and `second_finished`.
    """
    exchanges = [_Exchange(running, manner, prompt) for prompt in prompts.itertuples()]
    first = _replies(running, [exchange.first_request() for exchange in exchanges], label)
    said = [exchange.record(reply) for exchange, reply in zip(exchanges, first, strict=True)]
    answers = pd.DataFrame(said, prompts.index, COLUMNS)
    rows = prompts[["name", "unit", "axis"]].join(answers).itertuples()
    again = {
        place: request
        for place, (exchange, row) in enumerate(zip(exchanges, rows, strict=True))
        if (exchange.concludes or read_first_reply(row).value is None)
        and (request := exchange.second_request(row.answer))
    }
    earlier = [first[place] for place in again]
    second = _replies(running, list(again.values()), "Asking again", earlier)
    for (place, request), reply in zip(again.items(), second, strict=True):
        said[place] |= exchanges[place].record_second(request, reply, said[place])
    return pd.DataFrame(said, prompts.index, COLUMNS)


COLUMNS = ["prompt", "answer", "finished", "chat", "numeric", "forced", "tokens", "reasoning"]
COLUMNS += ["asked_again", "second_answer", "second_finished"]


@dataclass(frozen=True)
class _Exchange:
    """One prompt's requests, and what is kept of their replies."""

    running: Running
    manner: Manner
    prompt: Any

    @property
    def encoder(self) -> Encoder:
        return self.running.model.encoder

    @property
    def chat(self) -> bool:
        return is_chat(self.prompt, self.encoder, self.manner)

    @property
    def numeric(self) -> bool:
        """In a chat a forced digit invents errors: the model cannot even write "$" first."""
        return self.manner.decoding == "numeric" and not self.chat

    @property
    def concludes(self) -> bool:
        """Whether the first reply is only reasoning, which has no turn to end it."""
        return bool(self.manner.reasoning) and not self.chat

    def start(self) -> Encoded:
        text = self.prompt.text
        if not self.manner.reasoning:
            return encoded(self.prompt, text, self.encoder, self.manner)
        if self.chat:
            return self.encoder.conversation([Message("user", text + THINK)], thinking=True)
        return self.encoder.plain(text + THINK, literal=True)

    def first_request(self) -> Request:
        most = self.manner.reasoning or self.manner.max_new_tokens
        return self._request(self.start(), most, numeric=self.numeric and not self.concludes)

    def second_request(self, answer: str) -> Request | None:
        """Return None if the model has no room left for it."""
        said = NEXT_QUESTION.split(answer)[0].rstrip()
        said += end_of_reasoning(said).rstrip()
        if self.chat:
            turns = [("user", self.prompt.text), ("assistant", said), ("user", NUMBER_ALONE)]
            start = self.encoder.conversation([Message(*turn) for turn in turns])
        else:
            start = self.encoder.extended(self.start(), said + CONCLUDE)
        request = self._request(start, SHORT_REPLY, numeric=self.numeric)
        return request if request.new_tokens == SHORT_REPLY else None

    def record(self, reply: Reply) -> dict[str, Any]:
        start, numeric = self.start(), self.numeric and not self.concludes
        # The reader must know of a block of reasoning that the template opened.
        opened = self.chat and end_of_reasoning(start.text.rpartition(THINK.strip())[2][-40:])
        return {
            "prompt": start.text,
            "answer": ("<think>" if opened else "") + self.encoder.decode(reply.tokens),
            "finished": self._finished(reply, numeric),
            "chat": self.chat,
            "numeric": numeric,
            "forced": reply.forced,
            "tokens": reply.tokens,
            "reasoning": "",
            "asked_again": False,
            "second_answer": "",
            "second_finished": False,
        }

    def record_second(
        self, request: Request, reply: Reply, first: dict[str, Any]
    ) -> dict[str, Any]:
        text, finished = self.encoder.decode(reply.tokens), self._finished(reply, self.numeric)
        forced = {"numeric": self.numeric, "forced": first["forced"] or reply.forced}
        if self.concludes:
            return {"reasoning": first["answer"], "answer": text, "finished": finished} | forced
        return {"asked_again": True, "second_answer": text, "second_finished": finished} | forced

    def _request(self, start: Encoded, most: int, *, numeric: bool) -> Request:
        if self.encoder.context and self.encoder.context > 0:
            most = min(most, self.encoder.context - len(start.tokens))
        if numeric:
            return Request(start.tokens, new_tokens=most, digits=MOST_DIGITS, until=sentence_ended)
        return Request(start.tokens, new_tokens=most, until=reply_ended)

    def _finished(self, reply: Reply, numeric: bool) -> bool:
        ended = sentence_ended if numeric else reply_ended
        return reply.capped or self.running.model.finished(reply.tokens, ended)


def _replies(
    running: Running, requests: Sequence[Request], label: str, earlier: Sequence[Reply] = ()
) -> list[Reply]:
    """One call takes one way of ending, so the forced and the free requests go apart."""
    replies: dict[int, Reply] = {}
    for ending in (sentence_ended, reply_ended):
        if rows := [row for row, request in enumerate(requests) if request.until is ending]:
            part = [requests[row] for row in rows]
            answered = (
                running.follow_up(part, [earlier[row] for row in rows], label)
                if earlier
                else running.replies(part, label)
            )
            replies.update(zip(rows, answered, strict=True))
    return [replies[row] for row in range(len(requests))]

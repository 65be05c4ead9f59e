"""Open a study's model the same way for every job."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from itertools import chain, repeat
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from numlens.answers.endings import line_ended, sentence_ended
from numlens.conversations import Conversation
from numlens.errors import InputError
from numlens.lm.cache import CachedModel
from numlens.lm.interface import Capture, Generate, Request, Text, TextModel, Tokens
from numlens.lm.local.checkpoint import Checkpoint
from numlens.lm.local.tokens import Encoded, Encoder
from numlens.lm.served.server import ServedModel
from numlens.lm.settings import EmptyShard, ModelSettings, Placement, Reading
from numlens.lm.state_files import StateFiles, capture_to_files
from numlens.store.records import read_record, write_record
from numlens.store.tables import write_frame

logger = logging.getLogger(__name__)

BLOCKS = 8  # in each shard's share, so that no share gets all the prompts with long answers

Answers = dict[str, list[Any]]  # columns of a table


@dataclass(frozen=True)
class Session:
    """One job's use of a model, which may be served and so can only generate."""

    model: TextModel
    origin: Checkpoint | ServedModel
    chat: bool  # whether the papers' prompts go through the chat template
    shard: tuple[int, int] | None = None
    can_force_digits: ClassVar[bool] = False

    @property
    def meta(self) -> dict[str, Any]:
        """The record of the model that is saved beside its answers."""
        return self.origin.meta

    def share(self, rows: pd.DataFrame, by: str = "text") -> pd.DataFrame:
        """Return the rows that this job answers: all, or a shard's. Equal `by` stay together."""
        if self.shard is None:
            return rows
        # Neighbours in this order share their first tokens, and so their computation.
        number, count = self.shard
        blocks = np.array_split(np.sort(rows[by].unique()), BLOCKS * count)[number::count]
        if (share := rows[rows[by].isin(np.concatenate(blocks))]).empty:
            raise EmptyShard
        return share

    def questions(
        self, texts: Iterable[str], new_tokens: int, digits: Iterable[int] = ()
    ) -> list[Generate]:
        """Return a request for a short answer to each text.

        `digits` holds the most that each one's number may have, which makes its decoding numeric.
        With 0, or none, it is free.
        """
        requests = []
        for text, most_digits in zip(texts, chain(digits, repeat(0)), strict=False):
            text = text.rstrip(" ")  # the model supplies any space
            most_digits = int(most_digits) if self.can_force_digits else 0
            prompt = Conversation.of_one(text) if self.chat else text
            requests.append(
                Generate(
                    prompt, new_tokens, sentence_ended if most_digits else line_ended, most_digits
                )
            )
        return requests

    def ask(self, requests: Sequence[Generate], label: str) -> Answers:
        """Return the columns of the replies, as `answer_columns` gives them."""
        return answer_columns(self.model.generate(requests, label))

    def check_freely(
        self, answers: Answers, requests: Sequence[Generate], rows: Iterable[int]
    ) -> None:
        """Add `free_answer` and `free_finished` for these rows of numerically decoded answers.

        They are what the model says when no digit is forced, so that the two can be compared.
        """
        if "mass" not in answers:
            return
        # An answer that was not forced, and got to the end of its line, is the free one already.
        free = {row: Text(answers["answer"][row], finished=True) for row in rows}
        again = [row for row in free if answers["forced"][row] or not line_ended(free[row].text)]
        unforced = [replace(requests[row], digits=0, ended=line_ended) for row in again]
        free |= dict(zip(again, self.model.generate(unforced, "Free decoding"), strict=True))
        checks = [free.get(row) for row in range(len(requests))]
        answers["free_answer"] = [reply and reply.text for reply in checks]
        answers["free_finished"] = [reply and reply.finished for reply in checks]


@dataclass(frozen=True)
class WhiteBoxSession(Session):
    """One job's use of a local model, through the reply cache."""

    model: CachedModel
    origin: Checkpoint
    can_force_digits: ClassVar[bool] = True

    @property
    def encoder(self) -> Encoder:
        return self.origin.encoder

    def encode(self, text: str) -> Encoded:
        """Encode a question up to its answer, in the chat template if the study uses that."""
        text = text.rstrip(" ")
        return self.encoder.chat(text) if self.chat else self.encoder.plain(text, literal=True)

    def up_to_the_answer(self, text: str, name_end: int) -> tuple[Tokens, int]:
        """Return a question's tokens, and the position of the one with which its name ends."""
        encoded = self.encode(text)
        return encoded.tokens, encoded.token_before(name_end)

    def probing_request(
        self, prompt: Any, reading: Reading | None, *, start_token: bool = False
    ) -> Capture:
        """Ask for the state of a row with `text` and, given a `reading`, `attribute` and `name`."""
        encoded = self.encoder.to_read(
            prompt.text, chat=self.chat, start_token=start_token, literal=True
        )
        if reading is None:
            return Capture(encoded.tokens)
        question = reading.questions[prompt.attribute]
        return capture_at(reading.position, encoded, prompt.text, question, prompt.name)

    def save_name_states(self, folder: Path, prompts: pd.DataFrame) -> None:
        """Save the states at each name's last token, from rows of `text` and the name's `end`."""
        located = (self.up_to_the_answer(row.text, row.end) for row in prompts.itertuples())
        captures = [Capture(tokens[: position + 1]) for tokens, position in located]
        self.save_states(folder, prompts, captures)

    def save_states(
        self,
        folder: Path,
        index: pd.DataFrame,
        captures: Sequence[Capture],
        *,
        storage: str = "auto",
        beside: Sequence[Request[Any]] = (),
    ) -> list[Any]:
        """Save the states of the prompts that `index` describes, in the dtype `storage`.

        With "auto", that has as many bits as the model computes in.
        Returns the replies to the requests `beside`, which share the captures' computation.
        """
        checkpoint = self.origin
        if storage == "auto":
            storage = "float32" if checkpoint.meta["dtype"] == "float32" else "float16"
        # In the order in which the engine comes to them, so that each pass writes one block.
        order = checkpoint.order_of([capture.tokens for capture in captures])
        index, captures = index.iloc[order], [captures[row] for row in order]
        texts = index["text"].tolist()
        files = StateFiles(folder, texts, checkpoint.layers + 1, checkpoint.hidden, storage)
        others = capture_to_files(self.model, captures, files, beside)
        tokens_read = [self.encoder.spell(capture.tokens[-1]) for capture in captures]
        index = index.reset_index(drop=True).assign(token=tokens_read).reset_index(names="row")
        write_frame(folder / "index.parquet", index)
        meta = checkpoint.meta | {"storage": storage, "prompts": len(index)}
        write_record(folder / "meta.json", meta, "activations")
        return others


def answer_columns(texts: Sequence[Text]) -> Answers:
    """Return `answer` and `finished` and, under numeric decoding, `mass`, `forced` and `capped`."""
    columns: Answers = {"answer": [t.text for t in texts], "finished": [t.finished for t in texts]}
    if any(text.mass is not None for text in texts):
        for name in ("mass", "forced", "capped"):
            columns[name] = [getattr(text, name) for text in texts]
    return columns


def capture_at(position: str, encoded: Encoded, text: str, question: str, name: str) -> Capture:
    """Ask for the state at a prompt's `last` token, its `entity`'s last, or their `mean`.

    `text` ends in the question about the name. Of several mentions, the last is read.
    """
    if position == "last":
        return Capture(encoded.tokens)
    end = len(text) - len(question.rstrip().rpartition("{entity}")[2])
    span = encoded.span(end - len(name), end)
    return Capture(encoded.tokens[: span.stop], pool=len(span) if position == "mean" else 1)


@contextmanager
def run_model(pin: Path, settings: ModelSettings, placement: Placement) -> Iterator[Session]:
    """Open the pinned model, local or served, for a job that needs only its text."""
    origin = read_record(pin, "pin")
    if "endpoint" in origin:
        served = ServedModel.pinned(origin, placement)
        yield Session(served, served, bool(settings.chat), placement.shard)
        logger.info("Computed %d tokens", served.computed_tokens)
    else:
        with run_white_box(pin, settings, placement) as session:
            yield session


@contextmanager
def run_white_box(
    pin: Path, settings: ModelSettings, placement: Placement, adapter: Path | None = None
) -> Iterator[WhiteBoxSession]:
    """Open the pinned local model, whose weights load at the first request that the cache lacks.

    `adapter` is a folder with one to apply, in place of any that the pin names.
    """
    origin = read_record(pin, "pin")
    if "endpoint" in origin:
        raise InputError(f"{origin['source']} is served, and this job needs its activations.")
    with ExitStack() as held:
        checkpoint = Checkpoint(origin, settings, placement, held, adapter)
        cached = CachedModel(checkpoint, checkpoint.cache, placement.code.by_request)
        yield WhiteBoxSession(cached, checkpoint, bool(settings.chat), placement.shard)
        logger.info("Computed %d tokens", checkpoint.computed_tokens)

"""A loaded model, and the one entry to the engine that capture, generation and edits share."""

import gc
import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np
import torch
from tqdm import tqdm

from numlens.answers.endings import number_ended
from numlens.arrays import Floats
from numlens.errors import InputError
from numlens.lm.devices import is_out_of_memory
from numlens.lm.exactness import kernel_obstacle, packing_obstacle
from numlens.lm.kernels import with_fast_kernels
from numlens.lm.network import Network
from numlens.lm.packed import run_packed
from numlens.lm.packing import pass_budget
from numlens.lm.padded import run_padded
from numlens.lm.patching import head_estimates, with_patches_filled
from numlens.lm.requests import Edits, Reply, Request, each
from numlens.lm.tokens import Encoded, Encoder, Stop, has_finished
from numlens.store.makers import Maker, marked

logger = logging.getLogger(__name__)

# Replies come in bursts, from which tqdm would predict days for a job of an hour.
PROGRESS = "{l_bar}{bar}| {n}/{total} in {elapsed}"

MOST_DIGITS = 18


class LanguageModel:
    """Made by `load_model`. `packed` says which path of the engine it takes.

    `chat` says whether prompts go through the chat template, where a call does not say.
    """

    def __init__(
        self, module: Any, tokenizer: Any, maker: Maker | None = None, chat: bool = False
    ) -> None:
        self.maker, self.chat = maker, chat
        self.network = Network(module, tokenizer)
        self.encoder = Encoder(
            tokenizer, getattr(self.network.config, "max_position_embeddings", None)
        )
        self.layers, self.hidden = len(self.network.blocks), self.network.config.hidden_size
        self.dtype = str(module.dtype).removeprefix("torch.")
        self.budget = pass_budget(self.hidden, on_cpu=self.network.device.type == "cpu")
        ends = module.generation_config.eos_token_id
        self.end_tokens = {ends} if isinstance(ends, int) else set(ends or ())
        self.end_tokens |= {tokenizer.eos_token_id} - {None}  # which may be a chat turn's own
        obstacle = packing_obstacle(self.network)
        self.packed = obstacle is None
        logger.info("Engine: %s", f"padded, as {obstacle}" if obstacle else "packed prefixes")
        obstacle = kernel_obstacle(self.network)
        self.fast_kernels = obstacle is None
        logger.info("Kernels: %s", f"torch's own, as {obstacle}" if obstacle else "oneDNN")

    def capture(
        self,
        prompts: Sequence[str],
        edits: Sequence[Edits] = (),
        *,
        start_token: bool = False,
        chat: bool | None = None,
        literal: bool = False,
    ) -> Floats:
        """Return the last token's states, float32 (prompts, layers + 1, hidden).

        `edits` holds, for each prompt, None, an `Edit` or several. A study captures isolated names
        with `start_token`. With `literal`, text that spells a special token stays text.
        """
        chat = self.chat if chat is None else chat
        encode = partial(self.encoder.to_read, chat=chat, start_token=start_token, literal=literal)
        states = np.empty((len(prompts), self.layers + 1, self.hidden), dtype=np.float32)
        for reply in self.run(_requests(encode, prompts, edits, capture=True)):
            states[reply.row] = reply.states
        return marked(states, self.maker)

    def complete(
        self,
        prompts: Sequence[str],
        max_new_tokens: int = 8,
        *,
        stop: Sequence[str] = (),
        edits: Sequence[Edits] = (),
        chat: bool | None = None,
    ) -> list[str]:
        """Return greedy continuations, each ending with the token that completes a `stop` text."""
        texts = [""] * len(prompts)
        requests = _requests(
            partial(self.encode, chat=chat), prompts, edits, new_tokens=max_new_tokens
        )
        for reply in self.run(requests, stop=stop):
            texts[reply.row] = self.encoder.decode(reply.tokens)
        return texts

    def numbers(
        self,
        prompts: Sequence[str],
        unit: str | None = None,
        *,
        axis: str | None = None,
        edits: Sequence[Edits] = (),
        chat: bool | None = None,
        max_new_tokens: int = 32,
    ) -> Floats:
        """Return the number that each prompt is continued with, by numeric decoding, in `unit`.

        It is NaN only where the model goes on into a range or a unit of another kind. Spaces at
        the end of a prompt are left to the model.
        """
        # Not at the top, as jobs that only ask and record must not depend on the parser.
        read_answer = import_module("numlens.answers.reading").read_answer
        requests = _requests(
            lambda prompt: self.encode(prompt.rstrip(" "), chat=chat),
            prompts,
            edits,
            new_tokens=max_new_tokens,
            digits=MOST_DIGITS,
        )
        values = [
            read_answer(
                self.encoder.decode(own.tokens),
                unit,
                axis=axis,
                finished=own.capped or self.finished(own.tokens, number_ended),
                forced=True,
            ).value
            for own in self.replies(requests, stop=number_ended)
        ]
        return np.array(values, dtype=float)

    def encode(self, prompt: str, *, chat: bool | None = None) -> Encoded:
        """Encode a prompt as `complete` does, to find the position of a token to edit."""
        wrapped = self.chat if chat is None else chat
        return self.encoder.chat(prompt) if wrapped else self.encoder.plain(prompt)

    def run(
        self, requests: Sequence[Request], *, stop: Stop = (), label: str | None = None
    ) -> Iterator[Reply]:
        """Yield a reply to each request as it is ready. A `label` turns on a progress bar."""
        for request in requests:
            self._check(request)
        replies = self._within_memory(requests, stop)
        bar: dict[str, Any] = {"disable": not label, "mininterval": 5, "bar_format": PROGRESS}
        for reply in tqdm(replies, label, len(requests), **bar):
            if reply.states is not None and not np.isfinite(reply.states).all():
                raise InputError(
                    f"The state at layer {np.isfinite(reply.states).all(axis=1).argmin()} of the "
                    f"prompt {self._quote(requests[reply.row])} is not finite in {self.dtype}. "
                    "If that is float16, use bfloat16 or float32."
                )
            yield reply

    def replies(self, requests: Sequence[Request], **options: Any) -> list[Reply]:
        """Return all of `run`'s replies, in the order of the requests."""
        return sorted(self.run(requests, **options), key=lambda reply: reply.row)

    def finished(self, new: list[int], stop: Stop) -> bool:
        """Say whether a continuation has come to an end token, or to where it should `stop`."""
        return has_finished(self.encoder, self.end_tokens, new, stop)

    def _within_memory(self, requests: Sequence[Request], stop: Stop) -> Iterator[Reply]:
        """Halve the tokens in a pass whenever memory runs out, and go on with what is left."""
        path = run_packed if self.packed else run_padded
        yield from (
            head_estimates(self.network, r, row) for row, r in enumerate(requests) if r.against
        )
        filled = with_patches_filled(self.network, requests)
        left = {row: request for row, request in enumerate(filled) if not request.against}
        while left:
            rows, finished = list(left), partial(self.finished, stop=stop)
            replies = path(self.network, list(left.values()), finished, self.budget)
            try:
                for reply in (
                    with_fast_kernels(replies, self.network) if self.fast_kernels else replies
                ):
                    del left[rows[reply.row]]
                    yield replace(reply, row=rows[reply.row])
                return
            except (RuntimeError, MemoryError) as error:
                if not is_out_of_memory(error):
                    raise
            if self.budget == 1:
                raise InputError(
                    "The model runs out of memory even on one prompt at a time. Raise `gpus` or "
                    "`mem_mb` in its `model_catalog` entry, or use a smaller `dtype`."
                )
            self.budget //= 2
            logger.info("Out of memory. Going on with passes of %d tokens", self.budget)
            gc.collect()
            torch.cuda.empty_cache()

    def _check(self, request: Request) -> None:
        length = len(request.tokens)
        limit = getattr(self.network.config, "max_position_embeddings", None)
        if not length:
            raise InputError("A prompt is empty.")
        if limit and 0 < limit < length + request.new_tokens:
            raise InputError(
                f"The prompt {self._quote(request)} needs {length + request.new_tokens} tokens, "
                f"and the model has room for {limit}."
            )
        if request.scored >= length or len(request.against) not in (0, length):
            raise InputError(f"The prompt {self._quote(request)} cannot be scored as asked.")
        for edit in each(request.edit):
            head, heads = (
                getattr(edit, "head", None),
                getattr(self.network.config, "num_attention_heads", 0),
            )
            if head is not None and not (0 <= head < heads and edit.layer < self.layers):
                raise InputError(f"The model has no head {head} that reads layer {edit.layer}.")
            if not (
                0 <= edit.position < min(length, len(getattr(edit, "source", request.tokens)))
                and 0 <= edit.layer <= self.layers
            ):
                raise InputError(
                    f"An edit at position {edit.position}, layer {edit.layer} lies outside the "
                    f"prompt {self._quote(request)}: {length} tokens, layers 0 to {self.layers}."
                )

    def _quote(self, request: Request) -> str:
        return repr(self.encoder.decode(list(request.tokens))[-200:])


def _requests(
    encode: Callable[[str], Encoded],
    prompts: Sequence[str],
    edits: Sequence[Edits],
    **wanted: Any,
) -> list[Request]:
    if isinstance(prompts, str):
        raise TypeError("Pass a list of prompts, not one string.")
    return [
        Request(encode(prompt).tokens, edit=edit, **wanted)
        for prompt, edit in zip(prompts, edits or [None] * len(prompts), strict=True)
    ]

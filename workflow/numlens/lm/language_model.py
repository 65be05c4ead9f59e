"""Python API of a local model: hidden states, completions and numeric answers."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from numlens.answers.endings import sentence_ended
from numlens.answers.mentions import Wanted
from numlens.answers.reading import read_answer
from numlens.arrays import Floats
from numlens.limits import MOST_DIGITS
from numlens.lm.interface import Capture, Generate, Text, Tokens
from numlens.lm.interventions import Edits
from numlens.lm.local.engine import Engine
from numlens.lm.local.loading import load_engine
from numlens.lm.local.tokens import Encoded
from numlens.store.model_ids import marked


class LanguageModel:
    """A loaded model, which reads states from prompts and continues them.

    Made by `load_model`. `chat` says whether prompts use the template, unless a call does.
    `module` and `tokenizer` are those of transformers, for other libraries to use.

    Where a method takes `edits`, they hold for each prompt None, an intervention or several.
    """

    def __init__(self, engine: Engine, chat: bool = False) -> None:
        self.engine, self.chat = engine, chat
        self.encoder, self.model_id = engine.encoder, engine.model_id
        self.layers, self.hidden, self.dtype = engine.layers, engine.hidden, engine.dtype
        self.module, self.tokenizer = engine.network.module, engine.encoder.tokenizer

    def __repr__(self) -> str:
        return f"<model {self.model_id}: {self.layers} layers of {self.hidden}, in {self.dtype}>"

    def capture(
        self,
        prompts: Sequence[str],
        edits: Sequence[Edits] = (),
        *,
        start_token: bool = False,
        chat: bool | None = None,
        literal: bool = False,
    ) -> Floats:
        """Return the last token's states, float32 of shape (prompts, layers + 1, hidden).

        Args:
            prompts: Texts, each read at its own last token.
            edits: For each prompt None, an intervention or several.
            start_token: Whether to supply a first token where the tokenizer adds none, as a study
                does for isolated names.
            chat: Whether to use the chat template, if not as the model was loaded.
            literal: Whether text that spells a special token stays text.
        """
        chat = self.chat if chat is None else chat

        def encode(prompt: str) -> Encoded:
            return self.encoder.to_read(prompt, chat=chat, start_token=start_token, literal=literal)

        return self.states([Capture(t, edits=e) for t, e in _encoded(encode, prompts, edits)])

    def states(self, captures: Sequence[Capture]) -> Floats:
        """Return the requested states, tagged with this model's id."""
        states = np.empty((len(captures), self.layers + 1, self.hidden), dtype=np.float32)
        for batch in self.engine.run(captures):
            for place, reply in batch:
                states[place] = reply.states
        return marked(states, self.model_id)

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

        def ended(text: str) -> bool:
            return any(ending in text for ending in stop)

        encoded = _encoded(lambda prompt: self.encode(prompt, chat=chat), prompts, edits)
        requests = [Generate(tokens, max_new_tokens, ended, edits=e) for tokens, e in encoded]
        return [reply.text for reply in self.engine.generate(requests)]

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

        Args:
            prompts: Texts that a number can follow. Spaces at their end are left to the model.
            unit: What each answer is converted to. A bare number is taken to be in it.
            axis: "latitude" or "longitude", to take one out of a pair of coordinates.
            edits: For each prompt None, an intervention or several.
            chat: Whether to use the chat template, if not as the model was loaded.
            max_new_tokens: The token limit of a reply.

        Returns:
            (prompts,) values, NaN where the model goes on into a range, a unit of another kind or
            endless digits.
        """

        def value(reply: Text) -> float | None:
            if reply.capped:
                return None
            return read_answer(
                reply.text, Wanted(unit, axis), finished=reply.finished, forced=True
            ).value

        encoded = _encoded(lambda text: self.encode(text.rstrip(" "), chat=chat), prompts, edits)
        requests = [
            Generate(tokens, max_new_tokens, sentence_ended, MOST_DIGITS, edits=e)
            for tokens, e in encoded
        ]
        return np.array(list(map(value, self.engine.generate(requests))), dtype=float)

    def encode(self, prompt: str, *, chat: bool | None = None) -> Encoded:
        """Encode a prompt as `complete` does, to find the position of a token to edit."""
        wrapped = self.chat if chat is None else chat
        return self.encoder.chat(prompt) if wrapped else self.encoder.plain(prompt)


def load_model(
    source: str | Path, dtype: str = "auto", *, chat: bool = False, **options: Any
) -> LanguageModel:
    """Load any causal model of transformers, by its name on the hub or from a folder.

    Args:
        source: The model, or a PEFT adapter that names its base.
        dtype: "auto" is the checkpoint's own on a GPU, and float32 on the CPU.
        chat: Whether prompts go through the chat template.
        options: `revision`; `adapter` and `adapter_revision`; `untrained_seed`, to draw the
            weights afresh; and accelerate's `device` map, `max_memory` and `offload_folder`.
    """
    return LanguageModel(load_engine(source, dtype, **options), chat)


def _encoded(
    encode: Callable[[str], Encoded], prompts: Sequence[str], edits: Sequence[Edits]
) -> Iterator[tuple[Tokens, Edits]]:
    if isinstance(prompts, str):
        raise TypeError("Pass a list of prompts, not one string.")
    for prompt, edit in zip(prompts, edits or [None] * len(prompts), strict=True):
        yield encode(prompt).tokens, edit

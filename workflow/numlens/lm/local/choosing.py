"""The next token of each continuation: the likeliest, or the likeliest that begins a number."""

import re
from collections.abc import Container, Sequence
from functools import cached_property
from typing import Any

import torch

from numlens.errors import InputError
from numlens.lm.local.tasks import Continuation

# A number that is still growing. Digits after a lone decimal point make it no larger.
_GROWING = re.compile(r"\s*-?(\d*(?:,\d*)*|\d+(?:\.\d*){2,})")
# What may come first, after a space, and after a minus sign.
FIRST, AFTER_SPACE, AFTER_MINUS = r" ?-?[0-9]*", r"-[0-9]*|[0-9]+", r"[0-9]+"


def greedy(logits: torch.Tensor) -> torch.Tensor:
    """Return each row's most likely token."""
    best, tokens = logits.max(dim=-1)
    if not best.isfinite().all():
        raise InputError("The model's logits are not finite. Use dtype bfloat16 or float32.")
    return tokens


class Chooser:
    """Numeric decoding forces the tokens up to a first digit, and the rest are the model's own.

    Forcing the end too would turn "1.2 million" into 1.2. Only digits that run on are stopped.
    """

    def __init__(self, tokenizer: Any, end_tokens: Container[int]) -> None:
        self._tokenizer, self._end_tokens = tokenizer, end_tokens

    def extend(self, continuations: Sequence[Continuation], logits: torch.Tensor) -> None:
        """Add a token to each continuation, from its row of the logits."""
        tokens = greedy(logits).tolist()
        stages = list(map(_stage, continuations))
        for stage in {*stages} - {""}:  # together, as each read from a GPU is a wait
            rows = [row for row in range(len(stages)) if stages[row] == stage]
            allowed, scores = self._allowed[stage].to(logits.device), logits[rows].float()
            masses = scores.softmax(dim=1)[:, allowed].sum(dim=1).tolist()
            chosen = allowed[scores[:, allowed].argmax(dim=1)].tolist()
            for row, mass, token in zip(rows, masses, chosen, strict=True):
                reply = continuations[row]
                reply.forced |= token != tokens[row]
                reply.mass = mass if reply.mass is None else mass * reply.mass
                tokens[row] = token
        for reply, token in zip(continuations, tokens, strict=True):
            self._append(reply, token)

    def _append(self, reply: Continuation, token: int) -> None:
        reply.tokens.append(token)
        reply.text = self._tokenizer.decode(reply.tokens, skip_special_tokens=True)
        if reply.request.digits and (number := _GROWING.fullmatch(reply.text)):
            reply.capped = sum(map(str.isdigit, number[1])) >= reply.request.digits
        ends = reply.capped or token in self._end_tokens
        reply.finished = ends or reply.request.ended(reply.text)

    @cached_property
    def _allowed(self) -> dict[str, torch.Tensor]:
        """The tokens that each stage's pattern allows."""
        vocabulary = self._tokenizer.get_vocab()
        plausible = re.compile(r"[Ġ▁ ]?-?[0-9]*|<0x[23].>")
        ids = sorted(token for word, token in vocabulary.items() if plausible.fullmatch(word))
        texts = {token: self._tokenizer.decode([token]) for token in ids}
        allowed = {
            stage: torch.tensor([token for token in ids if re.fullmatch(stage, texts[token])])
            for stage in (FIRST, AFTER_SPACE, AFTER_MINUS)
        }
        if not len(allowed[AFTER_MINUS]):
            raise InputError(
                "This tokenizer has no token for a digit. Set `answers.decoding` to free."
            )
        return allowed


def _stage(reply: Continuation) -> str:
    """Return the pattern that the next token must match, or "" if it is free."""
    if not reply.request.digits or len(reply.tokens) > 2 or re.search(r"\d", reply.text):
        return ""
    return FIRST if not reply.tokens else AFTER_MINUS if "-" in reply.text else AFTER_SPACE

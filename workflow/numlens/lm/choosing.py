"""The next token of each continuation: the likeliest, or the likeliest that begins a number."""

import re
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import torch

from numlens.errors import InputError
from numlens.lm.requests import Reply, Request

# A number that is still growing. Digits after a lone decimal point make it no larger.
_GROWING = re.compile(r"\s*-?(\d*(?:,\d*)*|\d+(?:\.\d*){2,})")


def greedy(logits: torch.Tensor) -> list[int]:
    """Return each row's most likely token."""
    best, tokens = logits.max(dim=-1)
    if not best.isfinite().all():
        raise InputError("The model's logits are not finite. Use dtype bfloat16 or float32.")
    return tokens.tolist()


class Chooser:
    """Numeric decoding forces the tokens up to a first digit, and the rest are the model's own.

    Forcing the end too would turn "1.2 million" into 1.2. Only digits that run on are stopped.
    """

    def __init__(self, tokenizer: Any = None) -> None:
        self._tokenizer = tokenizer

    def extend(
        self, requests: Sequence[Request], replies: Sequence[Reply], logits: torch.Tensor
    ) -> None:
        """Add a token to each reply, from its row of the logits."""
        for reply, scores, token in zip(replies, logits, greedy(logits), strict=True):
            digits = requests[reply.row].digits
            allowed = self._allowed(reply.tokens) if digits else None
            if allowed is not None:
                own = scores.float().softmax(dim=0)[allowed]
                likeliest, token = token, allowed[int(scores[allowed].argmax())]
                reply.forced |= token != likeliest
                reply.mass = float(own.sum()) * (1 if reply.mass is None else reply.mass)
            reply.tokens.append(token)
            if digits and (number := _GROWING.fullmatch(self._tokenizer.decode(reply.tokens))):
                reply.capped = sum(map(str.isdigit, number[1])) >= digits

    def _allowed(self, so_far: list[int]) -> list[int] | None:
        if not so_far:
            return self._starts[0]
        if len(so_far) > 2 or re.search(r"\d", text := self._tokenizer.decode(so_far)):
            return None
        return self._starts[2 if "-" in text else 1]

    @cached_property
    def _starts(self) -> list[list[int]]:
        """Return the tokens that may come first, after a space, and after a minus sign."""
        vocabulary = self._tokenizer.get_vocab()
        ids = sorted(
            i for word, i in vocabulary.items() if re.fullmatch(r"[Ġ▁ ]?-?[0-9]*|<0x[23].>", word)
        )
        texts = dict(zip(ids, (self._tokenizer.decode([i]) for i in ids), strict=True))
        patterns = r" ?-?[0-9]*", r"-[0-9]*|[0-9]+", r"[0-9]+"
        starts = [[i for i in ids if re.fullmatch(pattern, texts[i])] for pattern in patterns]
        if not starts[2]:
            raise InputError(
                "This tokenizer has no token for a digit. Set `answers.decoding` to free."
            )
        return starts

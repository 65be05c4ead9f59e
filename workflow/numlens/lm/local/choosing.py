"""Greedy next-token selection, optionally constrained to begin a number."""

import math
import re
from collections.abc import Container, Sequence
from functools import cached_property
from itertools import islice
from typing import Any

import torch

from numlens.answers.endings import marks_reasoning
from numlens.errors import InputError
from numlens.lm.local.tasks import Continuation

# A number that is still growing. Digits after a lone decimal point make it no larger.
_GROWING = re.compile(r"\s*-?(\d*(?:,\d*)*|\d+(?:\.\d*){2,})")
# What may come first, after a space, and after a minus sign.
FIRST, AFTER_SPACE, AFTER_MINUS = r" ?-?[0-9]*", r"-[0-9]*|[0-9]+", r"[0-9]+"
STAGES = (FIRST, AFTER_SPACE, AFTER_MINUS)
NOT_FINITE = "The model's logits are not finite. Use dtype bfloat16 or float32."


class Chooser:
    """Picks each continuation's next token, freely or by numeric decoding.

    Numeric decoding forces the tokens up to a first digit, and the rest are the model's own.
    Forcing the end too would turn "1.2 million" into 1.2. Only digits that run on are stopped.
    """

    def __init__(self, tokenizer: Any, end_tokens: Container[int]) -> None:
        self._tokenizer, self._end_tokens = tokenizer, end_tokens
        added = tokenizer.added_tokens_decoder.items()
        self._skipped = {n for n, t in added if t.special and not marks_reasoning(t.content)}

    def extend(self, continuations: Sequence[Continuation], logits: torch.Tensor) -> None:
        """Add a token to each continuation, from its row of the logits."""
        forced = {row: stage for row, reply in enumerate(continuations) if (stage := _stage(reply))}
        best, tokens = logits.max(dim=-1)
        parts = [best.float(), tokens.float()]
        if forced:
            candidates, allowed = (part.to(logits.device) for part in self._allowed)
            scores = logits[list(forced)].float().log_softmax(dim=1)[:, candidates]
            scores.masked_fill_(~allowed[list(map(STAGES.index, forced.values()))], -torch.inf)
            parts += [scores.exp().sum(dim=1), candidates[scores.argmax(dim=1)].float()]
        # One transfer, as each copy from a GPU synchronises it.
        read = iter(torch.cat(parts).tolist())
        best_logits, chosen, *constrained = (list(islice(read, len(part))) for part in parts)
        if not all(map(math.isfinite, best_logits)):
            raise InputError(NOT_FINITE)
        for row, mass, token in zip(forced, *constrained, strict=True):
            reply = continuations[row]
            reply.forced |= token != chosen[row]
            reply.mass = mass if reply.mass is None else mass * reply.mass
            chosen[row] = token
        for reply, token in zip(continuations, chosen, strict=True):
            self._append(reply, int(token))

    def _append(self, reply: Continuation, token: int) -> None:
        reply.tokens.append(token)
        reply.text = self._tokenizer.decode([t for t in reply.tokens if t not in self._skipped])
        if reply.request.digits and (number := _GROWING.fullmatch(reply.text)):
            reply.capped = sum(map(str.isdigit, number[1])) >= reply.request.digits
        ends = reply.capped or token in self._end_tokens
        reply.finished = ends or reply.request.ended(reply.text)

    @cached_property
    def _allowed(self) -> tuple[torch.Tensor, torch.Tensor]:
        """The tokens that can begin a number, and a (stages, tokens) mask of those allowed."""
        vocabulary = self._tokenizer.get_vocab()
        plausible = re.compile(r"[Ġ▁ ]?-?[0-9]*|<0x[23].>")
        ids = sorted(token for word, token in vocabulary.items() if plausible.fullmatch(word))
        texts = {token: self._tokenizer.decode([token]) for token in ids}
        allowed = [[bool(re.fullmatch(stage, texts[token])) for token in ids] for stage in STAGES]
        if not any(allowed[-1]):
            raise InputError(
                "This tokenizer has no token for a digit. Set `answers.decoding` to free."
            )
        return torch.tensor(ids), torch.tensor(allowed)


def _stage(reply: Continuation) -> str:
    """Return the pattern that the next token must match, or "" if it is free."""
    if not reply.request.digits or len(reply.tokens) > 2 or re.search(r"\d", reply.text):
        return ""
    return FIRST if not reply.tokens else AFTER_MINUS if "-" in reply.text else AFTER_SPACE

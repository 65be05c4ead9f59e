"""What a format 2 study's detector reads from one pass: attention to a number, and entropy."""

from collections.abc import Sequence
from typing import Any

import torch
from transformers.integrations.sdpa_attention import sdpa_attention_forward

from numlens.arrays import Floats
from numlens.lm.interface import Tokens
from numlens.lm.local.attention import attending
from numlens.lm.local.network import Network


def glance(
    network: Network, tokens: Tokens, watched: Sequence[int]
) -> tuple[Floats, list[float], float]:
    """Return the last token's states, each head's attention to `watched`, and the entropy."""
    shares: list[float] = []

    def attend(module: Any, query: Any, key: Any, value: Any, mask: Any, **options: Any) -> Any:
        last = query[0, :, -1].float().unflatten(0, (key.shape[1], -1))
        scores = (last @ key[0].float().mT).flatten(0, 1)
        scores *= options.get("scaling") or query.shape[-1] ** -0.5
        if mask is not None:
            scores = scores.masked_fill(~mask[0, :, -1], -torch.inf)
        shares.extend(scores.softmax(dim=-1)[:, list(watched)].sum(dim=1).tolist())
        return sdpa_attention_forward(module, query, key, value, mask, **options)

    end = [(0, len(tokens) - 1)]
    with attending(attend):
        states, logits = network.forward([tokens], read=end, predict=end)
    return states[0], shares, float(torch.special.entr(logits[0].float().softmax(dim=0)).sum())

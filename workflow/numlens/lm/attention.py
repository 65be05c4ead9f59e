"""Attention under a tree's mask, without the scores that the mask would throw away."""

from typing import Any

import torch
from torch.nn.functional import scaled_dot_product_attention

# Neighbouring tokens of a tree see nearly the same keys, and few of all there are.
QUERIES = 24


class BlockAttention:
    """Runs each block of queries against only the keys that one of them can see."""

    def __init__(self) -> None:
        self._mask: torch.Tensor | None = None
        self._blocks: list[tuple[slice, torch.Tensor, torch.Tensor]] = []

    @staticmethod
    def takes(query: torch.Tensor, attn_mask: Any = None, **options: Any) -> bool:
        additive = attn_mask is not None and attn_mask.is_floating_point()
        whole = additive and attn_mask.shape[:-1] == (1, 1, query.shape[-2])
        return whole and query.is_cpu and query.shape[-2] > QUERIES and not options.get("is_causal")

    def __call__(
        self, query: torch.Tensor, key: Any, value: Any, *, attn_mask: torch.Tensor, **options: Any
    ) -> torch.Tensor:
        if attn_mask is not self._mask:  # every layer of a pass is given the same one
            self._mask, self._blocks = attn_mask, _blocks(attn_mask)
        parts = [
            scaled_dot_product_attention(
                query[:, :, rows],
                key.index_select(2, seen),
                value.index_select(2, seen),
                mask,
                **options,
            )
            for rows, seen, mask in self._blocks
        ]
        return torch.cat(parts, dim=2)


def _blocks(mask: torch.Tensor) -> list[tuple[slice, torch.Tensor, torch.Tensor]]:
    blocks = []
    for start in range(0, mask.shape[2], QUERIES):
        rows = slice(start, start + QUERIES)
        seen = (mask[0, 0, rows] > torch.finfo(mask.dtype).min).any(dim=0).nonzero()[:, 0]
        blocks.append((rows, seen, mask[:, :, rows, seen]))
    return blocks

"""Attention over a tree of prompts, in place of transformers' own."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import numpy as np
import torch
from torch.nn.functional import scaled_dot_product_attention
from transformers import AttentionInterface

from numlens.lm.local.packing import Visibility

# Neighbouring tokens of a tree see nearly the same keys, and few of all there are.
FEWEST_QUERIES, MOST_QUERIES = 24, 256
LONG_TRUNK = 256  # nodes, from which a chain is worth a causal pass of its own, with no mask

# Takes a block's attention module, queries, keys and values, as transformers gives them.
Attend = Callable[..., tuple[torch.Tensor, None]]
KeysAndValues = tuple[torch.Tensor, torch.Tensor]

NAME = "numlens_packed"  # among transformers' implementations of attention
_ATTEND: ContextVar[Attend] = ContextVar("attend")
AttentionInterface.register(NAME, lambda *inputs, **options: _ATTEND.get()(*inputs, **options))


@contextmanager
def attending(config: Any, attend: Attend) -> Iterator[None]:
    """Have the model with this config call `attend` in each block, if it uses PyTorch's SDPA."""
    before, token = config._attn_implementation, _ATTEND.set(attend)
    config._attn_implementation = NAME if before == "sdpa" else before
    try:
        yield
    finally:
        config._attn_implementation = before
        _ATTEND.reset(token)


def additive(visible: Any, dtype: torch.dtype, device: torch.device) -> torch.Tensor:
    """Return a mask to add to the scores, which is 0 where `visible`."""
    hidden = ~torch.as_tensor(visible, device=device)
    return torch.zeros(hidden.shape, dtype=dtype, device=device).masked_fill_(
        hidden, torch.finfo(dtype).min
    )


class TreeAttention:
    """One pass over a tree. With `keep`, it keeps each block's keys and values for decoding."""

    def __init__(self, visible: Visibility, *, keep: bool) -> None:
        self._visible, self._keep = visible, keep
        self._parts: dict[torch.device, list[tuple[slice, Any, Any]]] = {}
        self.kept: list[KeysAndValues] = []  # each of shape (key heads, nodes, width)
        self.calls = 0

    def __call__(
        self, module: Any, query: Any, key: Any, value: Any, *_: Any, **options: Any
    ) -> tuple[torch.Tensor, None]:
        self.calls += 1
        if self._keep:
            self.kept.append((key[0], value[0]))
        if query.device not in self._parts:
            self._parts[query.device] = list(self._split(query))
        if not query.is_cpu:  # whose fused kernels take no mask together with grouped keys
            copies = query.shape[1] // key.shape[1]
            key, value = (part.repeat_interleave(copies, dim=1) for part in (key, value))
        outputs = [
            scaled_dot_product_attention(
                query[:, :, rows],
                key[:, :, seen],
                value[:, :, seen],
                mask,
                is_causal=mask is None,
                scale=options.get("scaling"),
                enable_gqa=query.is_cpu,
            )
            for rows, seen, mask in self._parts[query.device]
        ]
        return torch.cat(outputs, dim=2).transpose(1, 2).contiguous(), None

    def _split(self, query: torch.Tensor) -> Iterator[tuple[slice, Any, Any]]:
        """Yield runs of queries, the keys that any of them sees, and their mask.

        That spares a CPU the scores which the mask would throw away. A GPU takes all at once.
        """
        start, nodes = 0, len(self._visible)
        if self._visible.trunk >= LONG_TRUNK:
            start = self._visible.trunk
            yield slice(start), slice(start), None
        while start < nodes:
            # The more keys a run has to gather, the more queries it takes to pay for that.
            count = min(max(FEWEST_QUERIES, int(self._visible[start].sum()) // 2), MOST_QUERIES)
            rows = slice(start, start + count if query.is_cpu else nodes)
            visible = self._visible[rows]
            columns = np.flatnonzero(visible.any(axis=0))
            mostly_all = len(columns) > 0.8 * columns[-1] or not query.is_cpu
            seen = slice(columns[-1] + 1) if mostly_all else columns
            mask = additive(visible[:, seen], query.dtype, query.device)
            yield rows, seen if mostly_all else torch.from_numpy(columns), mask[None, None]
            start = rows.stop

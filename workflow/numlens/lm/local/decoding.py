"""Batched decoding with a shared-prefix KV cache. Each step is one row of a forward pass.

A continuation attends to the shared nodes, which are stored once, and to its own tokens. So a long
shared prompt takes memory once, and no attention is computed between replies.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch.nn.functional import pad, scaled_dot_product_attention

from numlens.arrays import Flags
from numlens.lm.local.attention import KeysAndValues, additive, attending
from numlens.lm.local.network import Network
from numlens.lm.local.tasks import UNEDITED, Continuation

SHARED_BY = 4  # continuations that must see a node for it to be stored once, not copied
LONG_SHARED = 160  # nodes. Where none shares as many, copies and one fused attention are quicker
SPARE_STEPS = 16  # of spare KV cache slots, so that a step need not copy the cache


@dataclass
class Decoding:
    """Unfinished continuations and their KV cache, block by block."""

    continuations: list[Continuation]
    shared: list[KeysAndValues]  # (key heads, nodes, width)
    sees: Flags  # (continuations, nodes)
    private: list[KeysAndValues]  # (continuations, key heads, slots, width)
    filled: Flags  # (continuations, slots in use). Each step takes one more slot

    @classmethod
    def after_tree(
        cls, continuations: list[Continuation], kept: Sequence[KeysAndValues], sees: Flags
    ) -> "Decoding":
        """Start from a tree's KV cache. `sees` marks the nodes visible to each continuation."""
        is_shared = sees.sum(axis=0) >= SHARED_BY
        is_shared &= sees[:, is_shared].sum(axis=1).max() >= LONG_SHARED
        own = sees & ~is_shared
        slots = max(1, int(own.sum(axis=1).max()))
        nodes = np.argsort(own, axis=1, kind="stable")[:, -slots:]  # each one's own come last
        shared_nodes = torch.from_numpy(np.flatnonzero(is_shared))
        private_nodes = torch.from_numpy(nodes)
        return cls(
            continuations,
            [(keys[:, shared_nodes], values[:, shared_nodes]) for keys, values in kept],
            sees[:, is_shared],
            [
                (keys[:, private_nodes].transpose(0, 1), values[:, private_nodes].transpose(0, 1))
                for keys, values in kept
            ],
            np.take_along_axis(own, nodes, axis=1),
        )

    @classmethod
    def joined(cls, parts: list["Decoding"]) -> "Decoding":
        """Merge the unfinished continuations of several batches, consuming the parts."""
        rows = [np.flatnonzero([c.is_open for c in part.continuations]) for part in parts]
        pairs = list(zip(parts, rows, strict=True))
        nodes = [np.flatnonzero(part.sees[kept].any(axis=0)) for part, kept in pairs]
        slots = [np.flatnonzero(part.filled[kept].any(axis=0)) for part, kept in pairs]
        used = max(map(len, slots))

        def shared(block: list[torch.Tensor]) -> torch.Tensor:
            return torch.cat([b[:, kept] for b, kept in zip(block, nodes, strict=True)], dim=1)

        def private(block: list[torch.Tensor]) -> torch.Tensor:
            _, heads, _, width = block[0].shape
            merged = block[0].new_zeros(sum(map(len, rows)), heads, used + SPARE_STEPS, width)
            places = merged.split(list(map(len, rows)))
            for place, old, kept, at in zip(places, block, rows, slots, strict=True):
                if len(at):  # the slots in use end at the last, so that all step together
                    place[:, :, used - len(at) : used] = old[kept, :, at[0] : at[-1] + 1]
            return merged

        seen = [part.sees[kept][:, at] for (part, kept), at in zip(pairs, nodes, strict=True)]
        filled = [part.filled[kept][:, at] for (part, kept), at in zip(pairs, slots, strict=True)]
        whole = cls(
            continuations=[part.continuations[row] for part, kept in pairs for row in kept],
            shared=[],
            sees=torch.block_diag(*map(torch.from_numpy, seen)).numpy(),
            private=[],
            filled=np.vstack([np.pad(f, ((0, 0), (used - f.shape[1], 0))) for f in filled]),
        )
        while parts[0].shared:  # a block at a time, or all would be in memory twice
            for joined, join, blocks in (
                (whole.shared, shared, [part.shared.pop(0) for part in parts]),
                (whole.private, private, [part.private.pop(0) for part in parts]),
            ):
                joined.append((join([keys for keys, _ in blocks]), join([v for _, v in blocks])))
        return whole

    @property
    def open_count(self) -> int:
        return sum(continuation.is_open for continuation in self.continuations)

    @property
    def bytes_a_token(self) -> int:
        return sum(t[0, :, 0].nbytes for block in self.private for t in block)

    def step(self, network: Network) -> None:
        """Add a token to each open continuation."""
        rows = [row for row, reply in enumerate(self.continuations) if reply.is_open]
        _, logits = self.forward(network, predict=[(0, row) for row in rows])
        network.computed_tokens -= len(self.continuations) - len(rows)
        network.chooser.extend([self.continuations[row] for row in rows], logits)

    def forward(self, network: Network, **reading: Any) -> Any:
        """Run each continuation's last token, and return what `Network.forward` does."""
        positions = self.sees.sum(axis=1) + self.filled.sum(axis=1)
        self.filled = np.pad(self.filled, ((0, 0), (0, 1)), constant_values=True)
        if self.filled.shape[1] > self.private[0][0].shape[2]:
            spare = (0, 0, 0, SPARE_STEPS)
            for block, (keys, values) in enumerate(self.private):
                self.private[block] = pad(keys, spare), pad(values, spare)
        edited = any(reply.task.edits for reply in self.continuations)
        origins = [
            ((*r.task.tokens, *r.tokens), min((e.layer for e in r.task.edits), default=UNEDITED))
            for r in (self.continuations if edited else ())
        ]
        with attending(network.config, _StepAttention(self, fuses=not network.pads)):
            return network.forward(
                [[reply.tokens[-1] for reply in self.continuations]],
                origins=origins,
                **network.layout(positions),
                **reading,
            )


class _StepAttention:
    """One step's attention, which also stores the new tokens' keys and values."""

    def __init__(self, decoding: Decoding, *, fuses: bool) -> None:
        self._fuses = fuses  # not on a GPU, where each new shape can need a new kernel plan
        self._decoding, self._block = decoding, 0
        self._masks: dict[torch.device, torch.Tensor] = {}

    def __call__(
        self, _: Any, query: Any, key: Any, value: Any, *__: Any, **options: Any
    ) -> tuple[torch.Tensor, None]:
        decoding, block = self._decoding, self._block
        self._block += 1
        (_, heads, count, width), key_heads = query.shape, key.shape[1]
        nodes, slots = decoding.sees.shape[1], decoding.filled.shape[1]
        if query.device not in self._masks:
            visible = np.hstack([decoding.sees, decoding.filled])
            mask = additive(visible, torch.float32, query.device)
            self._masks[query.device] = mask[:, None, None]
        shared_keys, shared_values = decoding.shared[block]
        keys, values = (stored[:, :, :slots] for stored in decoding.private[block])
        keys[:, :, -1], values[:, :, -1] = key[0].transpose(0, 1), value[0].transpose(0, 1)

        # Queries by continuation, key head, and the query heads that share that one.
        queries = query[0].transpose(0, 1).reshape(count, key_heads, -1, width)
        scale = options.get("scaling") or width**-0.5
        if self._fuses and not nodes:
            mask = self._masks[query.device].to(query.dtype)
            output = scaled_dot_product_attention(queries, keys, values, mask, scale=scale)
            return output.reshape(1, count, heads, -1), None
        on_shared = torch.einsum("ckgw,knw->ckgn", queries, shared_keys)
        scores = torch.cat([on_shared, queries @ keys.mT], dim=-1).float()
        scores = scores.mul_(scale).add_(self._masks[query.device])
        weights = scores.softmax(dim=-1).to(query.dtype)
        output = weights[..., nodes:] @ values
        output += torch.einsum("ckgn,knw->ckgw", weights[..., :nodes], shared_values)
        return output.reshape(1, count, heads, -1), None

"""Compute the layers below an edit once, for the edited and unedited prompts together."""

from collections.abc import Hashable, Iterator, Sequence
from contextlib import ExitStack, contextmanager

import numpy as np
import torch
from transformers.pytorch_utils import Conv1D

from numlens.lm.local.tasks import Origin

# Gathering and scattering rows has a cost, so it must save at least this share.
WORTHWHILE = 0.1
LINEAR = (torch.nn.Linear, Conv1D)  # but no subclass, which may do more than multiply


@contextmanager
def share_below_edits(
    blocks: Sequence[torch.nn.Module], origins: Sequence[Origin]
) -> Iterator[None]:
    """Run each block's linear layers once per group of tokens whose states are still equal.

    Attention runs on every token as usual, so no architecture's masks or caches are touched.
    """
    ids: dict[Hashable, int] = {}
    texts = np.array([ids.setdefault(text, len(ids)) for text, _ in origins])
    edited_at = np.array([layer for _, layer in origins])
    unique_ids = len(ids) + np.arange(len(origins))
    with ExitStack() as hooks:
        for layer, block in enumerate(blocks):
            states = np.where(edited_at > layer, texts, unique_ids)
            _, first, copies = np.unique(states, return_index=True, return_inverse=True)
            if len(first) > (1 - WORTHWHILE) * len(origins):
                break
            rows = torch.from_numpy(first), torch.from_numpy(copies)
            for module in block.modules():
                if type(module) in LINEAR:
                    hooks.enter_context(_distinct_rows(module, *rows))
        yield


@contextmanager
def _distinct_rows(
    module: torch.nn.Module, first: torch.Tensor, copies: torch.Tensor
) -> Iterator[None]:
    original = module.forward

    def forward(states: torch.Tensor) -> torch.Tensor:
        if states.shape[:-1] != (1, len(copies)):  # such as one expert's share of the tokens
            return original(states)
        products = original(states.index_select(1, first.to(states.device)))
        return products.index_select(1, copies.to(products.device))

    module.forward = forward
    try:
        yield
    finally:
        module.forward = original

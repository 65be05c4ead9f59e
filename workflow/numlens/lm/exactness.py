"""Decide at load whether packing gives this model's own results."""

import numpy as np
import torch

from numlens.lm.network import Network
from numlens.lm.packed import run_packed
from numlens.lm.requests import Request

# A short check would pass a window that only longer prompts outgrow, so these go by the config.
WINDOWS = ("sliding_window", "window_size", "attention_chunk_size", "attention_window_size")


def packing_obstacle(network: Network) -> str | None:
    """Return why this model must take padded batches, or None if packing is exact."""
    config = network.config
    if any(getattr(config, name, None) for name in WINDOWS):
        return "it attends within a window"
    if getattr(config, "alibi", False) or getattr(getattr(config, "attn_config", 0), "alibi", 0):
        return "it uses ALiBi"

    # The last branch lies far from the shared root, so that place and position differ.
    ids = np.random.default_rng(0).integers(config.vocab_size // 8, config.vocab_size // 2, 24)
    root, first, last = tuple(ids[:3].tolist()), ids[3:21].tolist(), ids[21:].tolist()
    first[0], last[0] = config.vocab_size // 2, config.vocab_size // 2 + 1
    prompts = [(*root, *first), (*root, *last)]
    requests = [Request(prompts[0]), Request(prompts[1], capture=True, new_tokens=2)]
    try:
        replies = list(run_packed(network, requests, lambda _: False, budget=64))
    except Exception as error:  # Each architecture refuses a tree mask in a way of its own.
        return f"it refuses a tree mask ({type(error).__name__})"

    packed = next(reply.states for reply in replies if reply.states is not None)
    plain = network.forward([prompts[1]], read=[(0, len(prompts[1]) - 1)])[0][0]
    error_by_layer = np.linalg.norm(packed - plain, axis=1) / np.linalg.norm(plain, axis=1)
    tolerance = max(1e-4, 6 * torch.finfo(network.module.dtype).eps)
    if not error_by_layer.max() <= tolerance:
        return f"packed states differ from a plain pass by {error_by_layer.max():.1e}"
    return None

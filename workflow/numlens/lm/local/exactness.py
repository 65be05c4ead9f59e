"""Check at load that packed inference matches the model's ordinary forward pass."""

from typing import Any

import numpy as np
import torch

from numlens.arrays import Floats
from numlens.lm.interface import Capture, Generate, Tokens
from numlens.lm.local.decoding import Decoding
from numlens.lm.local.devices import is_out_of_memory
from numlens.lm.local.network import Network
from numlens.lm.local.packed import read_tree
from numlens.lm.local.packing import config_obstacle, pack
from numlens.lm.local.tasks import Task

ROUNDING = 24  # dtype epsilons by which two correct passes may differ, through many layers


def packing_obstacle(network: Network) -> str | None:
    """Return why this model must take padded batches, or None if packing is exact."""
    if obstacle := config_obstacle(network.config):
        return obstacle
    long, short = _prompts(network)
    try:
        packed, decoded = _packed_states(network, short, long)
        beside_another, _ = _packed_states(network, short, (*long[:4], *long[:3:-1]))
        spacings = (network.tensor([range(0, step * len(short), step)]) for step in (1, 3))
        near, far = (_unpacked(network, short, position_ids=positions) for positions in spacings)
    except NotImplementedError as error:
        return str(error)
    except Exception as error:  # Each architecture raises a different error.
        if is_out_of_memory(error):
            raise
        return f"it refuses a tree of prompts ({type(error).__name__})"

    # The first two checks compare passes of one shape, which round alike even in bfloat16.
    if np.array_equal(near, far):
        return "it ignores the positions that it is given"
    expected = _unpacked(network, short)
    return (
        _difference(network, packed, beside_another, "states beside other prompts", ROUNDING // 4)
        or _difference(network, packed, expected, "packed states")
        or _difference(network, decoded, expected, "decoded states")
    )


def _prompts(network: Network) -> list[Tokens]:
    """Return a long and a short prompt that share their first tokens.

    The last branch lies far from the shared root, so that place and position differ.
    """
    size = network.config.vocab_size
    ids = np.random.default_rng(0).integers(size // 8, size // 2, 24)
    root, first, last = tuple(ids[:3].tolist()), ids[3:21].tolist(), ids[21:].tolist()
    first[0], last[0] = size // 2, size // 2 + 1
    return [(*root, *first), (*root, *last)]


@torch.inference_mode()
def _packed_states(network: Network, prompt: Tokens, other: Tokens) -> tuple[Floats, Floats]:
    """Return the prompt's last states from a tree with the other, and from a step of decoding."""
    tasks = [Task(0, Capture(prompt), prompt), Task(1, Capture(other), other)]
    tasks.append(Task(2, Generate(prompt[:-1], 2), prompt[:-1], max_tokens=2))
    (tree,) = pack(tasks, budget=64)
    done, waiting = read_tree(network, tree)
    if waiting is None:  # the model's first token has ended its reply
        return (dict(done)[0].states,) * 2
    decoding = Decoding.joined([waiting])
    decoding.continuations[0].tokens = [prompt[-1]]
    return dict(done)[0].states, decoding.forward(network, read=[(0, 0)])[0][0]


def _unpacked(network: Network, prompt: Tokens, **inputs: Any) -> Floats:
    mask = network.tensor([[1] * len(prompt)])  # or uneven positions would pass for several prompts
    states, _ = network.forward(
        [prompt], read=[(0, len(prompt) - 1)], attention_mask=mask, **inputs
    )
    return states[0]


def _difference(
    network: Network, states: Floats, expected: Floats, what: str, steps: int = ROUNDING
) -> str | None:
    error = np.max(np.linalg.norm(states - expected, axis=1) / np.linalg.norm(expected, axis=1))
    tolerance = max(1e-4, steps * torch.finfo(network.module.dtype).eps)
    return None if error <= tolerance else f"{what} are off by {error:.1e}"

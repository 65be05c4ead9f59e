"""Packed inference, the default: each prefix tree is one sequence with a tree attention mask."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch

from numlens.lm.interface import Batch
from numlens.lm.local.attention import TreeAttention, attending
from numlens.lm.local.decoding import SPARE_STEPS, Decoding
from numlens.lm.local.network import Network
from numlens.lm.local.packing import Tree, pack
from numlens.lm.local.replying import first_replies
from numlens.lm.local.tasks import Continuation, Task

# Trees decode together, as more rows fill a step's matrix products better, until their shared
# nodes come to this many budgets, or their keys to this many bytes for each token of the budget.
SHARED_BUDGETS, DECODING_BYTES = 4, 4 * 2**20
# Finished continuations stay in the batch until they make up this share of it.
ENDED_SHARE = 1 / 8


def run_packed(network: Network, tasks: Sequence[Task], budget: int) -> Iterator[Batch]:
    """Answer every task, in no particular order. A generation's reply is its `Continuation`."""
    waiting: list[Decoding] = []
    for tree in pack(tasks, budget):
        if network.pads:
            network.computed_tokens -= tree.pad(max(1, budget // 8))
        done, decoding = read_tree(network, tree)
        yield done
        waiting += [decoding] if decoding else []
        # Continuous batching: long replies join the next trees, so no step runs nearly empty.
        while waiting and _is_full(waiting, budget):
            yield _decode(network, waiting)
    while waiting:
        yield _decode(network, waiting)


def read_tree(network: Network, tree: Tree) -> tuple[Batch, Decoding | None]:
    """Prefill a tree. Return the finished replies, and the continuations left to decode."""
    visible = tree.visibility()
    attention = TreeAttention(visible, keep=any(task.max_tokens > 1 for task in tree.tasks))
    with attending(network.config, attention):
        replies = first_replies(
            network,
            tree.tasks,
            lambda row: [(0, node) for node in np.flatnonzero(visible[tree.ends[row]]).tolist()],
            [tree.tokens],
            edits={(0, node): edits for node, edits in tree.edits.items()},
            origins=tree.origins() if tree.edits else (),
            **network.layout(tree.positions),
        )
    if attention.calls < len(network.blocks):
        raise NotImplementedError("its attention cannot be replaced")
    unfinished = np.array([isinstance(reply, Continuation) and reply.is_open for reply in replies])
    done = [(tree.tasks[row].place, replies[row]) for row in np.flatnonzero(~unfinished)]
    if not unfinished.any():
        return done, None
    continuations = [replies[row] for row in np.flatnonzero(unfinished)]
    return done, Decoding.after_tree(
        continuations, attention.kept, visible[np.array(tree.ends)[unfinished]]
    )


def _is_full(waiting: list[Decoding], budget: int) -> bool:
    rows = sum(part.open_count for part in waiting)
    nodes = sum(part.sees.shape[1] for part in waiting)
    # Few replies take all the tokens that they may, but each is given the spare room.
    slots = max(
        part.filled.shape[1] + max(SPARE_STEPS, part.continuations[0].task.max_tokens // 4)
        for part in waiting
    )
    too_large = (rows * slots + nodes) * waiting[0].bytes_a_token >= DECODING_BYTES * budget
    return rows > budget // 2 or nodes >= SHARED_BUDGETS * budget or too_large


@torch.inference_mode()
def _decode(network: Network, waiting: list[Decoding]) -> Batch:
    """Decode until some continuations finish, and return those. The rest stay in `waiting`."""
    decoding = Decoding.joined(waiting)
    waiting.clear()
    while decoding.open_count > (1 - ENDED_SHARE) * len(decoding.continuations):
        decoding.step(network)
    if decoding.open_count:
        waiting.append(decoding)
    return [(reply.task.place, reply) for reply in decoding.continuations if not reply.is_open]

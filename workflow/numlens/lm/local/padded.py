"""Padded batches of similar length, the fallback for models that cannot be packed."""

from collections.abc import Iterator, Sequence
from itertools import groupby

import torch
from transformers import LogitsProcessorList, StoppingCriteriaList

from numlens.lm.interface import Batch, Generate
from numlens.lm.local.network import Network, PlacedEdits
from numlens.lm.local.packing import rotary_thresholds
from numlens.lm.local.replying import first_replies
from numlens.lm.local.tasks import Continuation, Task


def run_padded(network: Network, tasks: Sequence[Task], budget: int) -> Iterator[Batch]:
    """Answer every task, in no particular order. A generation's reply is its `Continuation`.

    Padding goes on the right, where no causal model can see it. A continuation has to start at
    its prompt's end, so prompts that generate are batched only with others of their length.
    """

    thresholds = rotary_thresholds(network.config)

    def batch_key(task: Task) -> tuple[int, int]:
        length = len(task.tokens)
        return length if task.max_tokens else 0, -sum(length > limit for limit in thresholds)

    ordered = sorted(tasks, key=lambda task: (batch_key(task), -len(task.tokens)))
    for _, alike in groupby(ordered, key=batch_key):
        left = list(alike)
        while left:
            count = max(1, 4 * budget // (len(left[0].tokens) + left[0].max_tokens))
            batch, left = left[:count], left[count:]
            yield _run_batch(network, batch)


def _run_batch(network: Network, tasks: list[Task]) -> Batch:
    width = len(tasks[0].tokens)
    tokens = network.tensor([task.tokens + (0,) * (width - len(task.tokens)) for task in tasks])
    edits = {
        (row, position): at_position
        for row, task in enumerate(tasks)
        for position, at_position in task.edits_by_position().items()
    }
    if tasks[0].max_tokens:
        replies = [Continuation(t, t.request) for t in tasks if isinstance(t.request, Generate)]
        _generate(network, replies, tokens, edits)
    else:
        mask = network.tensor([[int(n < len(task.tokens)) for n in range(width)] for task in tasks])
        replies = first_replies(
            network,
            tasks,
            lambda row: [(row, position) for position in range(len(tasks[row].tokens))],
            tokens,
            edits=edits,
            attention_mask=mask,
        )
    return [(task.place, reply) for task, reply in zip(tasks, replies, strict=True)]


@torch.inference_mode()
def _generate(
    network: Network, replies: list[Continuation], tokens: torch.Tensor, edits: PlacedEdits
) -> None:
    """Extend the replies to their ends, by transformers' own `generate`.

    It manages the KV cache, which differs between these architectures.
    """

    def choose(_: torch.Tensor, logits: torch.Tensor) -> torch.Tensor:
        rows = [row for row, reply in enumerate(replies) if reply.is_open]
        network.chooser.extend([replies[row] for row in rows], logits[rows])
        chosen = torch.tensor([[reply.tokens[-1]] for reply in replies], device=logits.device)
        return torch.zeros_like(logits).scatter_(1, chosen, 1)

    def stop(so_far: torch.Tensor, *_: object, **__: object) -> torch.Tensor:
        return torch.tensor([not reply.is_open for reply in replies]).to(so_far.device)

    with network.editing(edits):
        output = network.module.generate(
            tokens,
            attention_mask=torch.ones_like(tokens),
            max_new_tokens=max(reply.task.max_tokens for reply in replies),
            logits_processor=LogitsProcessorList([choose]),
            stopping_criteria=StoppingCriteriaList([stop]),
        )
    network.computed_tokens += output.numel() - len(output)

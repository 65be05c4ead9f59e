"""Differentiable forward passes with teacher forcing."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from typing import NamedTuple

import torch

from numlens.lm.interface import Capture, Tokens
from numlens.lm.local.attention import TreeAttention, attending
from numlens.lm.local.engine import Engine
from numlens.lm.local.packing import pack
from numlens.lm.local.tasks import Task
from numlens.lm.local.training.precision import mixed_precision

PASS_TOKENS = 384  # a tree takes up to twice as many
PADDED_TO = 16
KEPT_TOKENS = 128  # of a target's distribution. All the others count as one


class Prediction(NamedTuple):
    """The next-token prediction at each position of one reply."""

    logs: torch.Tensor  # (reply, vocabulary): log-probabilities
    states: torch.Tensor  # (reply, hidden): the LM head's input


class Target(NamedTuple):
    """A prediction cut to its top-k tokens, for caching. The reply's token is first in `kept`."""

    kept: torch.Tensor  # (reply, KEPT_TOKENS): the likeliest tokens
    probabilities: torch.Tensor  # (reply, KEPT_TOKENS + 1): theirs, and that of the rest
    states: torch.Tensor

    @classmethod
    def of(cls, prediction: Prediction, reply: Tokens) -> "Target":
        logs = prediction.logs
        ranked = logs.scatter(1, torch.tensor(reply, device=logs.device)[:, None], 1)
        kept = ranked.topk(min(KEPT_TOKENS, logs.shape[1] - 1)).indices
        return cls(kept, _top_k_and_rest(logs, kept).exp(), prediction.states)

    def divergence(self, prediction: Prediction, label_weight: float = 0) -> torch.Tensor:
        """Return the KL divergence, summed over the reply.

        `label_weight` is the share of the target that is first moved to the reply's own tokens.
        """
        target = (1 - label_weight) * self.probabilities
        target[:, 0] += label_weight
        logs = _top_k_and_rest(prediction.logs, self.kept)
        return torch.nn.functional.kl_div(logs, target, reduction="sum")

    def reverse_divergence(self, prediction: Prediction) -> torch.Tensor:
        """Return the reverse KL divergence, which penalises tokens unlikely under the target."""
        logs = _top_k_and_rest(prediction.logs, self.kept)
        return (logs.exp() * (logs - self.probabilities.clamp(min=1e-8).log())).sum()


def along(
    engine: Engine, texts: Sequence[tuple[Tokens, Tokens]]
) -> Iterator[dict[int, Prediction]]:
    """Yield each pass's teacher-forced predictions, keyed by (prompt, reply) index in `texts`.

    Prompts share their common prefix, such as a system message, where the model allows it.
    """
    network, tasks = engine.network, []
    for place, (prompt, reply) in enumerate(texts):
        tokens = prompt + reply[:-1]
        tasks.append(Task(place, Capture(tokens), tokens))
    groups = [tasks] if engine.packed else [[task] for task in tasks]
    for tree in (tree for group in groups for tree in pack(group, min(PASS_TOKENS, engine.budget))):
        if engine.packed:  # kernels are compiled for each new length
            tree.pad(min(PADDED_TO, engine.budget))
        visible = tree.visibility()
        layout = network.layout(tree.positions) if engine.packed else {}
        attention = (
            attending(network.config, TreeAttention(visible, keep=False))
            if layout
            else nullcontext()
        )
        lengths = [len(texts[task.place][1]) for task in tree.tasks]
        places = [
            (0, node)
            for end, length in zip(tree.ends, lengths, strict=True)
            for node in visible[end].nonzero()[0][-length:].tolist()
        ]
        with attention, mixed_precision(network):
            predictions = _predicted(engine, [tree.tokens], places, lengths, **layout)
        yield {task.place: one for task, one in zip(tree.tasks, predictions, strict=True)}


def retrying(engine: Engine, trained: torch.nn.Module, work: Callable[[], float]) -> float:
    """Return the loss of `work`, which starts over in smaller passes if memory runs out."""
    while True:
        with engine.halving_when_out_of_memory():
            return work()
        trained.zero_grad()


def _predicted(
    engine: Engine,
    tokens: Sequence[Sequence[int]],
    places: Sequence[tuple[int, int]],
    lengths: list[int],
    **layout: torch.Tensor,
) -> list[Prediction]:
    """Run one pass, and split what it predicts at the `places` into replies of these `lengths`."""
    network, read = engine.network, []
    head = network.module.get_output_embeddings()
    with head.register_forward_hook(lambda _, states, __: read.append(states[0][0])):
        logs = network.logits(tokens, places, **layout).float().log_softmax(dim=1)
    # On several GPUs, the logits return to the first, and the head's input stays on the last.
    parts = logs.split(lengths), read[0].to(logs.device, torch.float32).split(lengths)
    return [Prediction(*part) for part in zip(*parts, strict=True)]


def _top_k_and_rest(logs: torch.Tensor, kept: torch.Tensor) -> torch.Tensor:
    likeliest = logs.gather(1, kept)
    rest = (1 - likeliest.exp().sum(dim=1, keepdim=True)).clamp(min=1e-6).log()
    return torch.cat([likeliest, rest], dim=1)

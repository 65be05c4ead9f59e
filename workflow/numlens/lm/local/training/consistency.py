"""Consistency loss: train an adapter to match the base model's output on another prompt."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch

from numlens.lm.interface import Tokens
from numlens.lm.local.engine import Engine
from numlens.lm.local.training.forcing import Prediction, Target, along, retrying

STATE_WEIGHT = 2  # of the final states' relative squared error, beside the divergence
MOST_TARGETS = 4096  # cached for later steps


@dataclass(frozen=True)
class TrainingExample:
    """On `reply`, predictions after `prompt` should match the base model's after `like`.

    `label_weight` is the share of that target which is moved to the reply's own tokens.
    """

    prompt: Tokens
    like: Tokens
    reply: Tokens
    label_weight: float = 0


class Consistency:
    """The consistency loss of `adapted`, a PEFT wrapper of the engine's model."""

    def __init__(self, engine: Engine, adapted: Any) -> None:
        self._engine, self._adapted = engine, adapted
        self._targets: dict[tuple[Tokens, Tokens], Target] = {}

    def learn(self, examples: Sequence[TrainingExample]) -> float:
        """Add the gradient of the examples' mean loss, and return that loss."""
        return retrying(self._engine, self._adapted, lambda: self._learn(examples))

    def _learn(self, examples: Sequence[TrainingExample]) -> float:
        self._add_targets([(example.like, example.reply) for example in examples])
        total = 0.0
        for predictions in along(self._engine, [(e.prompt, e.reply) for e in examples]):
            losses = [self._loss(examples[place], one) for place, one in predictions.items()]
            loss = torch.stack(losses).sum() / len(examples)
            loss.backward()
            total += loss.item()
        return total

    def _add_targets(self, texts: list[tuple[Tokens, Tokens]]) -> None:
        if len(self._targets) > MOST_TARGETS:
            self._targets.clear()
        new = [text for text in dict.fromkeys(texts) if text not in self._targets]
        with torch.no_grad(), self._adapted.disable_adapter():
            for predictions in along(self._engine, new):
                for place, prediction in predictions.items():
                    self._targets[new[place]] = Target.of(prediction, new[place][1])

    def _loss(self, example: TrainingExample, prediction: Prediction) -> torch.Tensor:
        target = self._targets[example.like, example.reply]
        divergence = target.divergence(prediction, example.label_weight)
        if example.label_weight:  # its states have to move
            return divergence
        # Forward KL alone barely penalises a copied number with a fifth of the probability.
        divergence = (divergence + target.reverse_divergence(prediction)) / 2
        error = (prediction.states - target.states).square().sum(dim=1)
        return divergence + STATE_WEIGHT * (error / target.states.square().sum(dim=1)).sum()

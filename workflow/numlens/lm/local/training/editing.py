"""Train an edit of one token's state, so that some answers change and others stay."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import torch

from numlens.arrays import Floats
from numlens.lm.editors import FEATURES, Editor, features
from numlens.lm.interface import Tokens
from numlens.lm.interventions import Intervention
from numlens.lm.local.engine import Engine
from numlens.lm.local.training.forcing import Target, along, retrying


@dataclass(frozen=True)
class EditExample:
    """With the token at `position` set to its curve's `level`, `prompt` should get `reply`.

    If `is_held`, the target is the unedited model's distribution over that reply.
    """

    prompt: Tokens
    position: int
    level: float
    reply: Tokens
    is_held: bool


class TrainableEdit(torch.nn.Module, ABC):
    """An `Editor` whose matrices take gradients."""

    is_relative: bool

    @abstractmethod
    def matrices(self) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        """Return the editor's `write`, `read` and `curve`."""

    def frozen(self, layer: int, knots: Floats, levels: Floats) -> Editor:
        write, read, curve = (matrix.detach().cpu().numpy() for matrix in self.matrices())
        return Editor(layer, write, read, curve, self.is_relative, knots, levels)


class Learned(TrainableEdit):
    """An unconstrained low-rank edit, initialised to no change."""

    is_relative = True

    def __init__(self, hidden: int, rank: int, seed: int) -> None:
        super().__init__()
        draws = torch.Generator().manual_seed(seed)
        self.write = torch.nn.Parameter(torch.zeros(hidden, rank))
        self.read = torch.nn.Parameter(torch.zeros(rank, hidden))
        self.curve = torch.nn.Parameter(torch.randn(FEATURES, rank, generator=draws))

    def matrices(self) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        # Scaled so that a step moves what is read about as much as what is written.
        return self.write, self.read / self.read.shape[1] ** 0.5, self.curve


class Subspace(TrainableEdit):
    """Sets a learned subspace to the coordinates of real entities with the requested value."""

    is_relative = False

    def __init__(self, natural: Floats, rank: int, seed: int) -> None:
        """`natural` is the states' `natural_curve`. The subspace begins around its direction."""
        super().__init__()
        self.register_buffer("natural", torch.tensor(natural, dtype=torch.float32))
        hidden = natural.shape[1]
        basis = torch.randn(
            hidden, min(rank, hidden), generator=torch.Generator().manual_seed(seed)
        )
        basis[:, 0] = self.natural[1]
        self.basis = torch.nn.Parameter(torch.linalg.qr(basis).Q)

    def matrices(self) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        basis = torch.linalg.qr(self.basis).Q
        return basis, basis.T, self.natural @ basis


@dataclass(frozen=True, eq=False)
class _EditorShift(Intervention):
    """`Editor.shift`, in torch."""

    level: float
    edit: Any  # a `TrainableEdit`

    def apply(self, state: torch.Tensor) -> torch.Tensor:
        state = state.clone()  # the gradient needs it after the result has taken its place
        write, read, curve = (matrix.to(state.device) for matrix in self.edit.matrices())
        size = state.square().mean().sqrt() if self.edit.is_relative else 1
        wanted = size * state.new_tensor(features(self.level)) @ curve
        return state + write @ (wanted - read @ state)


class Editing:
    """The training loss of edits. `hold_weight` weights the answers that must not change."""

    def __init__(self, engine: Engine, hold_weight: float) -> None:
        self._engine, self._hold_weight = engine, hold_weight
        self._targets: dict[tuple[Tokens, Tokens], Target] = {}
        engine.network.module.requires_grad_(False)

    def learn(self, edit: TrainableEdit, layer: int, examples: Sequence[EditExample]) -> float:
        """Add the gradient of the examples' mean loss, and return that loss."""

        def backward() -> float:
            total = 0.0
            for loss in self._losses(edit, layer, examples):
                loss.backward()
                total += loss.item()
            return total

        return retrying(self._engine, edit, backward)

    @torch.no_grad()
    def loss(self, edit: TrainableEdit, layer: int, examples: Sequence[EditExample]) -> float:
        return retrying(self._engine, edit, lambda: float(sum(self._losses(edit, layer, examples))))

    def _losses(
        self, edit: TrainableEdit, layer: int, examples: Sequence[EditExample]
    ) -> Iterator[torch.Tensor]:
        """Yield each pass's share of the mean."""
        texts = [(example.prompt, example.reply) for example in examples]
        self._add_targets([text for text, e in zip(texts, examples, strict=True) if e.is_held])
        edits = [_EditorShift(example.position, layer, example.level, edit) for example in examples]
        for predictions in along(self._engine, texts, edits):
            losses = []
            for place, prediction in predictions.items():
                if (example := examples[place]).is_held:
                    divergence = self._targets[texts[place]].divergence(prediction)
                    losses.append(self._hold_weight * divergence)
                else:
                    losses.append(-prediction.logs[range(len(example.reply)), example.reply].sum())
            yield torch.stack(losses).sum() / len(examples)

    @torch.no_grad()
    def _add_targets(self, texts: list[tuple[Tokens, Tokens]]) -> None:
        new = [text for text in dict.fromkeys(texts) if text not in self._targets]
        for predictions in along(self._engine, new):
            for place, prediction in predictions.items():
                target = Target.of(prediction, new[place][1])
                self._targets[new[place]] = target._replace(states=torch.empty(0))

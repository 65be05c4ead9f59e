"""Training loop with checkpoints, for a few weights on a frozen model."""

import logging
import math
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

import torch

from numlens.errors import InputError
from numlens.lm.local.checkpoint import Checkpoint
from numlens.lm.progress import progress_bar
from numlens.store.digests import digest

logger = logging.getLogger(__name__)

SAVE_EVERY, WARM_UP = 10, 10

Step = TypeVar("Step")


def train(
    trained: Any, steps: Sequence[Step], learn: Callable[[Step], float], rate: float, saved: Path
) -> None:
    """Take an AdamW step for each of `steps`, from the checkpoint at `saved` if there is one.

    Args:
        trained: A torch module. Its weights that need a gradient are trained.
        steps: What `learn` is called with, one after another.
        learn: Adds a step's gradient to the weights, and returns its loss.
        rate: The learning rate, which is reached after a warm-up and falls to 0 in the last half.
        saved: The file of the checkpoint.
    """
    weights = {name: weight for name, weight in trained.named_parameters() if weight.requires_grad}
    optimiser, done = torch.optim.AdamW(weights.values(), rate, weight_decay=0), 0
    if saved.exists():
        state = torch.load(saved, map_location="cpu")
        trained.load_state_dict(state["weights"], strict=False)
        optimiser.load_state_dict(state["optimiser"])
        done = state["done"]
        logger.info("Going on from step %d", done)
    losses = []
    with progress_bar("Training", len(steps), done) as bar:
        for number, step in enumerate(steps[done:], done + 1):
            optimiser.zero_grad()
            losses.append(learn(step))
            if not math.isfinite(losses[-1]):
                raise InputError("Training diverged. Lower its `learning_rate`.")
            torch.nn.utils.clip_grad_norm_(weights.values(), 1)
            share = min(number / WARM_UP, 1, 2 * (1 - (number - 1) / len(steps)))
            optimiser.param_groups[0]["lr"] = rate * share
            optimiser.step()
            bar.update()
            if number % SAVE_EVERY == 0 or number == len(steps):
                logger.info("Step %d: loss %.3f", number, sum(losses) / len(losses))
                state = {"weights": weights, "optimiser": optimiser.state_dict(), "done": number}
                torch.save(state, partial := saved.with_suffix(".partial"))
                partial.replace(saved)
                losses.clear()


def state_file(folder: Path, model: Checkpoint, recipe: object) -> Path:
    """Return the checkpoint's file in a training's own folder, and remove any earlier one there.

    It outlasts the job, so that the same training is never done twice. Its name covers the
    model, the `recipe`'s repr, and the code that trains. The folder must not be named after a job's
    output, whose name changes with each attempt.
    """
    name = digest([model.identity, model.placement.code.training, repr(recipe)])
    path = folder / f"{name[:16]}.pt"
    folder.mkdir(parents=True, exist_ok=True)
    for stale in set(folder.iterdir()) - {path}:
        stale.unlink()
    return path

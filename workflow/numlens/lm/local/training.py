"""Train an adapter so that one prompt is continued as the original model continues another."""

import logging
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from numlens.errors import InputError
from numlens.lm.local.network import Network
from numlens.lm.progress import progress_bar

logger = logging.getLogger(__name__)

KEPT_TOKENS = 128  # of the original's distribution. All the others count as one
PASS_TOKENS = 320
SAVE_EVERY, WARM_UP = 10, 10

Tokens = tuple[int, ...]


@dataclass(frozen=True)
class Lesson:
    """Along `answer`, the model after `prompt` should predict what the original does after `like`.

    `firmness` is the share of that target which is moved to the answer's own tokens.
    """

    prompt: Tokens
    like: Tokens
    answer: Tokens
    firmness: float = 0


def train(
    network: Network, adapted: Any, steps: Sequence[Sequence[Lesson]], rate: float, saved: Path
) -> Iterator[int]:
    """Yield the count of steps done, from that of the checkpoint at `saved` if there is one."""
    weights = {name: own for name, own in adapted.named_parameters() if own.requires_grad}
    optimiser, done = torch.optim.AdamW(weights.values(), rate, weight_decay=0), 0
    if saved.exists():
        state = torch.load(saved, map_location="cpu")
        adapted.load_state_dict(state["weights"], strict=False)
        optimiser.load_state_dict(state["optimiser"])
        done = state["done"]
        logger.info("Going on from step %d", done)
    yield done
    losses, bar = [], progress_bar("Training", len(steps), done)
    for number, lessons in enumerate(steps[done:], done + 1):
        bar.update()
        optimiser.zero_grad()
        losses.append(_learn(network, adapted, lessons))
        if not math.isfinite(losses[-1]):
            raise InputError("Training diverged. Lower `repair.adapter.learning_rate`.")
        torch.nn.utils.clip_grad_norm_(weights.values(), 1)
        share = min(number / WARM_UP, 1, 2 * (1 - (number - 1) / len(steps)))
        optimiser.param_groups[0]["lr"] = rate * share
        optimiser.step()
        yield number  # first, so that whatever is saved for this step is there on resuming
        if number % SAVE_EVERY == 0 or number == len(steps):
            logger.debug("Step %d: divergence %.3f", number, sum(losses) / len(losses))
            state = {"weights": weights, "optimiser": optimiser.state_dict(), "done": number}
            torch.save(state, partial := saved.with_suffix(".partial"))
            partial.replace(saved)
            losses.clear()


def _learn(network: Network, adapted: Any, lessons: Sequence[Lesson]) -> float:
    """Add the gradient of the lessons' mean divergence, and return that."""
    targets: dict[tuple[Tokens, Tokens], tuple[torch.Tensor, torch.Tensor]] = {}
    originals = list(dict.fromkeys((own.like, own.answer) for own in lessons))
    with torch.no_grad(), adapted.disable_adapter():
        for rows, predicted in _passes(network, originals):
            for row, logs in zip(rows, predicted, strict=True):
                ranked, answer = logs.clone(), torch.tensor(originals[row][1], device=logs.device)
                ranked.scatter_(1, answer[:, None], 1)  # so the answer's own token comes first
                kept = ranked.topk(min(KEPT_TOKENS, logs.shape[1] - 1)).indices
                targets[originals[row]] = kept, _coarse(logs, kept).exp()
    total = 0.0
    for rows, predicted in _passes(network, [(own.prompt, own.answer) for own in lessons]):
        loss: Any = 0
        for row, logs in zip(rows, predicted, strict=True):
            lesson = lessons[row]
            kept, target = targets[lesson.like, lesson.answer]
            target = (1 - lesson.firmness) * target
            target[:, 0] += lesson.firmness
            divergence = torch.nn.functional.kl_div(_coarse(logs, kept), target, reduction="sum")
            loss = loss + divergence / len(lessons)
        loss.backward()
        total += loss.item()
    return total


def _coarse(logs: torch.Tensor, kept: torch.Tensor) -> torch.Tensor:
    rest = logs.scatter(1, kept, -1e9).logsumexp(dim=1, keepdim=True)
    return torch.cat([logs.gather(1, kept), rest], dim=1)


def _passes(
    network: Network, texts: Sequence[tuple[Tokens, Tokens]]
) -> Iterator[tuple[list[int], Sequence[torch.Tensor]]]:
    """Yield the rows of a batch of like lengths, and the log-probabilities along their answers."""
    whole = [prompt + answer[:-1] for prompt, answer in texts]
    left = sorted(range(len(texts)), key=lambda row: -len(whole[row]))
    while left:
        width = len(whole[left[0]])
        rows = [row for row in left if len(whole[row]) > 0.75 * width]
        rows = rows[: max(1, PASS_TOKENS // width)]
        left = left[len(rows) :]
        # Padding at the end needs no mask, as nothing before it can see it.
        tokens = [whole[row] + whole[row][-1:] * (width - len(whole[row])) for row in rows]
        places = [
            (line, place)
            for line, row in enumerate(rows)
            for place in range(len(texts[row][0]) - 1, len(whole[row]))
        ]
        logs = network.logits(tokens, places).float().log_softmax(dim=1)
        yield rows, logs.split([len(texts[row][1]) for row in rows])

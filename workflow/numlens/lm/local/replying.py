"""Run one forward pass, and build each task's reply from it."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch

from numlens.errors import InputError
from numlens.lm.interface import Capture, Choice, Choose, Generate, Likelihood, Score, States
from numlens.lm.local.choosing import NOT_FINITE
from numlens.lm.local.network import Network
from numlens.lm.local.tasks import Continuation, Place, Task


def first_replies(
    network: Network,
    tasks: Sequence[Task],
    path_of: Callable[[int], list[Place]],
    tokens: Any,
    **inputs: Any,
) -> list[Any]:
    """Return each task's reply or, for a generation, its `Continuation` with a first token.

    `path_of` gives the places of a task's tokens in the pass, by the task's row in `tasks`.
    """
    read: dict[int, list[Place]] = {}
    predicted: dict[int, list[Place]] = {}
    for row, task in enumerate(tasks):
        match task.request:
            case Capture(pool=pool):
                read[row] = path_of(row)[-pool:]
            case Score(count=count):
                predicted[row] = path_of(row)[-count - 1 : -1]
            case _:
                predicted[row] = path_of(row)[-1:]
    distinct = dict.fromkeys(place for places in predicted.values() for place in places)
    column_of = {place: column for column, place in enumerate(distinct)}
    states, logits = network.forward(
        tokens,
        read=[place for places in read.values() for place in places],
        predict=list(column_of),
        exact=_exact_tokens(tasks),
        **inputs,
    )

    replies: dict[int, Any] = {}
    ends = np.cumsum([len(places) for places in read.values()], dtype=int)
    for (row, places), end in zip(read.items(), ends, strict=True):
        replies[row] = States(states[end - len(places) : end].mean(axis=0, dtype=np.float32))
    generating: list[tuple[Continuation, int]] = []
    for row, places in predicted.items():
        task, columns = tasks[row], [column_of[place] for place in places]
        if isinstance(task.request, Generate):
            replies[row] = Continuation(task, task.request)
            generating.append((replies[row], columns[0]))
        else:
            replies[row] = _from_logits(task, logits[columns].float())
    if generating:
        continuations, first_columns = zip(*generating, strict=True)
        network.chooser.extend(continuations, logits[list(first_columns)])
    return [replies[row] for row in range(len(tasks))]


def _exact_tokens(tasks: Sequence[Task]) -> list[int] | None:
    """Return the tokens whose logits must be float32, or None for all, as a score needs."""
    if any(isinstance(task.request, Score) for task in tasks):
        return None
    choices = (task.request for task in tasks if isinstance(task.request, Choose))
    return sorted({token for request in choices for token in request.options})


def _from_logits(task: Task, logits: torch.Tensor) -> Choice | Likelihood:
    if not logits.max(dim=1).values.isfinite().all():
        raise InputError(NOT_FINITE)
    if isinstance(task.request, Choose):
        options = list(task.request.options)
        return Choice(logits[0, options].tolist(), float(logits[0].softmax(dim=0)[options].sum()))
    scored = list(task.tokens[-len(logits) :])
    return Likelihood(float(logits.log_softmax(dim=1)[range(len(scored)), scored].sum()))

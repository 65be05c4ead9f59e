"""Run one pass, and read from it all that each request asks for."""

from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from itertools import accumulate
from typing import Any

import numpy as np
import torch

from numlens.arrays import Flags
from numlens.lm.attention import AttentionShares
from numlens.lm.choosing import greedy
from numlens.lm.intervening import Place
from numlens.lm.network import Network
from numlens.lm.requests import Reply, Request


def first_replies(
    network: Network,
    requests: Sequence[Request],
    ends: Mapping[int, Place],
    tokens: Any,
    visible: Flags | None = None,
    **inputs: Any,
) -> list[Reply]:
    """Answer each request, by row, from the place where it ends.

    `visible` says which tokens of a tree come before which. Otherwise each row is one prompt.
    """

    def path(row: int, part: Any) -> list[Place]:
        line, end = ends[row]
        before = np.arange(end + 1) if visible is None else np.flatnonzero(visible[end])
        return [(line, place) for place in before[part].tolist()]

    asked = {row: requests[row] for row in ends}
    read = {row: path(row, slice(-r.pool, None)) for row, r in asked.items() if r.capture}
    scored = {row: path(row, slice(-r.scored - 1, -1)) for row, r in asked.items() if r.scored}
    watched = {row: path(row, list(r.attend)) for row, r in asked.items() if r.attend}
    predict = [row for row, r in asked.items() if r.new_tokens or r.choices or r.attend]
    wanted = [*(ends[row] for row in predict), *(p for own in scored.values() for p in own)]
    column = {place: number for number, place in enumerate(dict.fromkeys(wanted))}
    choices = sorted({token for r in asked.values() for token in r.choices})
    shares = AttentionShares([(ends[row], own) for row, own in watched.items()])
    with shares if watched else nullcontext():
        reading = [place for own in read.values() for place in own]
        states, logits = network.forward(
            tokens, read=reading, predict=list(column), exact=None if scored else choices, **inputs
        )

    replies = {row: Reply(row) for row in ends}
    for (row, own), stop in zip(read.items(), accumulate(map(len, read.values())), strict=True):
        replies[row].states = states[stop - len(own) : stop].mean(axis=0, dtype=np.float32)
    greedy(logits)  # to refuse those that are not finite
    for row in predict:
        scores = logits[column[ends[row]]].float()
        if own_choices := list(asked[row].choices):
            replies[row].logits = scores[own_choices].cpu().numpy()
            replies[row].choice_mass = float(scores.softmax(dim=0)[own_choices].sum())
        if asked[row].attend:
            replies[row].entropy = float(torch.special.entr(scores.softmax(dim=0)).sum())
    for row, heads in zip(watched, shares.by_place(), strict=True):
        replies[row].heads = heads
    totals = (
        torch.cat([own.float().logsumexp(dim=1) for own in logits.split(64)]) if scored else logits
    )
    for row, own in scored.items():
        at, next_tokens = [column[place] for place in own], list(asked[row].tokens[-len(own) :])
        replies[row].logprob = float((logits[at, next_tokens].float() - totals[at]).sum())
    going = [row for row in predict if asked[row].new_tokens]
    first = logits[[column[ends[row]] for row in going]]
    network.chooser.extend(requests, [replies[row] for row in going], first)
    return list(replies.values())

"""Take states from one prompt into another: exactly, or as a gradient estimates it."""

from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial

import torch

from numlens.lm.network import Network, Site, site_of
from numlens.lm.requests import Intervention, Patch, Replace, Reply, Request, each


def with_patches_filled(network: Network, requests: Sequence[Request]) -> Sequence[Request]:
    """Run each source once, and turn every `Patch` into a `Replace`."""
    by_source: dict[tuple[int, ...], list[Patch]] = {}
    for edit in (edit for request in requests for edit in each(request.edit)):
        if isinstance(edit, Patch):
            by_source.setdefault(edit.source, []).append(edit)
    filled: dict[Intervention, Replace] = {}
    for source, patches in by_source.items():
        seen = _states(network, source, {site_of(patch) for patch in patches})
        arrays = {site: own[0].float().cpu().numpy() for site, own in seen.items()}
        for patch in patches:
            vector = arrays[site_of(patch)][patch.position]
            if patch.head is not None:
                vector = vector.reshape(network.config.num_attention_heads, -1)[patch.head]
            filled[patch] = Replace(patch.position, patch.layer, vector.copy(), patch.head)
    if not filled:
        return requests
    return [replace(r, edit=[filled.get(edit, edit) for edit in each(r.edit)]) for r in requests]


def head_estimates(network: Network, request: Request, row: int) -> Reply:
    """Return, for every head at once, the first-order change of the log-probability if the head
    gave what it gives under `request.against`."""
    sites = [(layer, True) for layer in range(len(network.blocks))]
    theirs, ours = _states(network, request.against, sites), dict[Site, torch.Tensor]()

    def track(site: Site, outputs: torch.Tensor) -> torch.Tensor:
        ours[site] = outputs if outputs.requires_grad else outputs.requires_grad_()
        return outputs

    with ExitStack() as hooks, torch.enable_grad():
        for site in sites:
            hooks.enter_context(network.hook(site, partial(track, site)))
        hooks.enter_context(network.float32_logits())
        tokens, head = network.tensor([request.tokens]), network.module.get_output_embeddings()
        hooks.enter_context(
            head.register_forward_pre_hook(lambda _, x: x[0][:, -request.scored - 1 : -1])
        )
        scores = (
            network.module(input_ids=tokens, use_cache=False).logits[0].float().log_softmax(dim=1)
        )
        logprob = scores[range(request.scored), list(request.tokens[-request.scored :])].sum()
        gradients = torch.autograd.grad(logprob, list(ours.values()))
    network.computed_tokens += 2 * len(request.tokens)  # forward and back
    heads = []
    for (site, own), gradient in zip(ours.items(), gradients, strict=True):
        products = (theirs[site].float() - own.detach().float()) * gradient.float()
        heads += (
            products[0].unflatten(1, (network.config.num_attention_heads, -1)).sum((0, 2)).tolist()
        )
    return Reply(row, logprob=float(logprob.detach()), heads=heads)


def _states(
    network: Network, tokens: tuple[int, ...], sites: Iterable[Site]
) -> dict[Site, torch.Tensor]:
    seen: dict[Site, torch.Tensor] = {}
    with ExitStack() as hooks:
        for site in sites:
            hooks.enter_context(network.hook(site, partial(seen.setdefault, site)))
        network.forward([tokens])
    return seen

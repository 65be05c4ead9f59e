"""Activation patching, and its gradient estimate, attribution patching."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial

import torch

from numlens.lm.interface import Attribute, Batch, Capture, Likelihood, in_order
from numlens.lm.interventions import Hold, Intervention, Patch, Replace
from numlens.lm.local.network import Network, Site, site_of
from numlens.lm.local.tasks import Task


def with_patches_filled(network: Network, tasks: Sequence[Task]) -> Sequence[Task]:
    """Run each source once, and turn every `Patch` into a `Replace`."""
    by_source: dict[tuple[int, ...], list[Patch]] = {}
    for edit in (edit for task in tasks for edit in task.edits):
        if isinstance(edit, Patch):
            by_source.setdefault(edit.source, []).append(edit)
    filled: dict[Intervention, Replace] = {}
    for source, patches in by_source.items():
        seen = _states(network, source, {site_of(patch) for patch in patches})
        arrays = {site: states[0].float().cpu().numpy() for site, states in seen.items()}
        for patch in patches:
            vector = arrays[site_of(patch)][patch.read_at]
            if patch.head is not None:
                vector = vector.reshape(network.config.num_attention_heads, -1)[patch.head]
            filled[patch] = Replace(patch.position, patch.layer, vector.copy(), patch.head)
    if not filled:
        return tasks
    return [replace(task, edits=tuple(filled.get(e, e) for e in task.edits)) for task in tasks]


def with_holds_filled(
    run: Callable[[Sequence[Task]], Iterable[Batch]], tasks: Sequence[Task]
) -> Sequence[Task]:
    """Give every `Hold` its token's unedited states, from one `run` of the distinct prefixes."""
    held = (t.tokens[: e.position + 1] for t in tasks for e in t.edits if isinstance(e, Hold))
    if not (prefixes := list(dict.fromkeys(held))):
        return tasks
    replies = in_order(run([Task(n, Capture(text), text) for n, text in enumerate(prefixes)]))
    unedited = {text: reply.states for text, reply in zip(prefixes, replies, strict=True)}

    def filled(task: Task, edit: Intervention) -> Intervention:
        if not isinstance(edit, Hold):
            return edit
        return replace(edit, unedited=unedited[task.tokens[: edit.position + 1]])

    return [replace(task, edits=tuple(filled(task, e) for e in task.edits)) for task in tasks]


def head_estimates(network: Network, request: Attribute) -> Likelihood:
    """Return the score, and each head's first-order change of it under the other prompt."""
    sites = [(layer, True) for layer in range(len(network.blocks))]
    other_outputs, own_outputs = _states(network, request.other, sites), dict[Site, torch.Tensor]()

    def track(site: Site, outputs: torch.Tensor) -> torch.Tensor:
        own_outputs[site] = outputs if outputs.requires_grad else outputs.requires_grad_()
        return outputs

    with ExitStack() as hooks, torch.enable_grad():
        for site in sites:
            hooks.enter_context(network.hook(site, partial(track, site)))
        hooks.enter_context(network.float32_logits())
        tokens, head = network.tensor([request.tokens]), network.module.get_output_embeddings()
        hooks.enter_context(
            head.register_forward_pre_hook(lambda _, x: x[0][:, -request.count - 1 : -1])
        )
        scores = (
            network.module(input_ids=tokens, use_cache=False).logits[0].float().log_softmax(dim=1)
        )
        logprob = scores[range(request.count), list(request.tokens[-request.count :])].sum()
        gradients = torch.autograd.grad(logprob, list(own_outputs.values()))
    network.computed_tokens += 2 * len(request.tokens)  # forward and back
    heads = []
    for (site, outputs), gradient in zip(own_outputs.items(), gradients, strict=True):
        products = (other_outputs[site].float() - outputs.detach().float()) * gradient.float()
        heads += (
            products[0].unflatten(1, (network.config.num_attention_heads, -1)).sum((0, 2)).tolist()
        )
    return Likelihood(float(logprob.detach()), heads)


def _states(
    network: Network, tokens: tuple[int, ...], sites: Iterable[Site]
) -> dict[Site, torch.Tensor]:
    seen: dict[Site, torch.Tensor] = {}
    with ExitStack() as hooks:
        for site in sites:
            hooks.enter_context(network.hook(site, partial(seen.setdefault, site)))
        network.forward([tokens])
    return seen

"""Faster matrix products on some x86 processors, through torch's private calls of oneDNN.

They are twice as fast as torch's default on AMD's, and slower on some of Intel's, so a short timing
decides. A processor without bfloat16 instructions multiplies ten times faster in float32, which is
also the precision in which a bfloat16 product is summed.
"""

import os
import platform
import timeit
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, partial

import torch

from numlens.lm.local.network import Network
from numlens.lm.settings import KERNELS

# Weights are copied into oneDNN's own layout up to this size. Small layers gain the most.
REORDERED_BYTES = 2**31
# A copy takes several products to pay for itself, so a short run makes none.
USES_BEFORE_COPY = 3
LEAST_GAIN = 1.2


class OneDNN:
    """Computes a model's linear layers for one run, with copies of the weights used most."""

    def __init__(self, network: Network) -> None:
        self._layers = [m for m in network.module.modules() if type(m) is torch.nn.Linear]
        self._uses = dict.fromkeys(self._layers, 0)
        self._copies: dict[torch.nn.Module, torch.Tensor] = {}
        self._room, self._scratch = REORDERED_BYTES, torch.empty(0, dtype=torch.float32)

    @contextmanager
    def computing(self) -> Iterator[None]:
        for layer in self._layers:
            layer.forward = partial(self._linear, layer)
        try:
            yield
        finally:
            for layer in self._layers:
                del layer.forward

    def _linear(self, layer: torch.nn.Linear, states: torch.Tensor) -> torch.Tensor:
        if not states.numel() or torch.is_grad_enabled():
            return torch.nn.functional.linear(states, layer.weight, layer.bias)
        bias = None if layer.bias is None else layer.bias.float()
        return _product(states.float().contiguous(), self._weight(layer), bias).to(states.dtype)

    def _weight(self, layer: torch.nn.Linear) -> torch.Tensor:
        """Return the layer's weight in float32, which is valid until the next call."""
        if layer in self._copies:
            return self._copies[layer]
        weight = layer.weight
        if weight.dtype != torch.float32:
            if weight.numel() > len(self._scratch):  # fresh pages cost more than the conversion
                self._scratch = torch.empty(weight.numel(), dtype=torch.float32)
            weight = self._scratch[: weight.numel()].view(weight.shape).copy_(weight)
        self._uses[layer] += 1
        if self._uses[layer] > USES_BEFORE_COPY and weight.nbytes <= self._room:
            self._room -= weight.nbytes
            weight = self._copies[layer] = _reordered(weight)
        return weight


def kernel_obstacle(network: Network) -> str | None:
    """Return why torch's own kernels must serve, or None if oneDNN's are right and faster."""
    if os.environ.get(KERNELS) == "0":
        return f"{KERNELS} is 0"
    in_memory = all(weight.is_cpu for weight in network.module.parameters())
    if not (in_memory and platform.machine() == "x86_64" and torch.backends.mkldnn.is_available()):
        return "the model is not wholly on an x86 processor"
    try:
        if not _error() < 1e-4:
            return "oneDNN's products are wrong"
        gain = speed_gain(network.module.dtype)
    except (AttributeError, RuntimeError, TypeError) as error:  # the calls are private
        return f"oneDNN cannot be called ({type(error).__name__})"
    return None if gain >= LEAST_GAIN else f"oneDNN's are only {gain:.1f} times as fast here"


@cache
def speed_gain(dtype: torch.dtype) -> float:
    """Time a typical product both ways, in turns, and return torch's time over oneDNN's."""
    states, weight = torch.ones(256, 768), torch.ones(1536, 768)
    ways = (
        partial(torch.nn.functional.linear, states.to(dtype), weight.to(dtype)),
        partial(_product, states, _reordered(weight), None),
    )
    rounds = [[timeit.timeit(way, number=1) for way in ways] for _ in range(6)]
    usual, fast = map(min, zip(*rounds, strict=True))
    return usual / fast


def _error() -> float:
    states, weight = torch.rand(2, 48, 64, generator=torch.Generator().manual_seed(0))
    bias, right = weight[:, 0].contiguous(), states @ weight.T + weight[:, 0]
    products = (_product(states, form, bias) for form in (weight, _reordered(weight)))
    return max(float((product / right - 1).abs().max()) for product in products)


def _product(states: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor | None) -> torch.Tensor:
    return torch.ops.mkldnn._linear_pointwise(states, weight, bias, "none", [], "")


def _reordered(weight: torch.Tensor) -> torch.Tensor:
    return torch.ops.mkldnn._reorder_linear_weight(weight, 256)

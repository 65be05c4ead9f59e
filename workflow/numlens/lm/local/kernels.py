"""Faster matmuls on some x86 CPUs, through torch's private oneDNN ops.

They are twice as fast as torch's default on AMD's, and slower on some of Intel's, so a short timing
decides. A processor without bfloat16 instructions multiplies ten times faster in float32, which is
also the precision in which a bfloat16 product is summed.
"""

import os
import platform
import statistics
import timeit
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from functools import cache, partial

import torch

from numlens.lm.local.network import Network
from numlens.lm.settings import KERNELS

# Weights are copied into oneDNN's own layout up to this size. Small layers gain the most.
# A copy in bfloat16 may be larger, as it stands in for weights that are only mapped from a file.
REORDERED_BYTES = {torch.float32: 2 * 2**30, torch.bfloat16: 6 * 2**30}
# A copy takes several products to pay for itself, so a short run makes none.
USES_BEFORE_COPY = 3
LEAST_GAIN = 1.2
# Rows benchmarked: of a decoding step, of a prefill, and from which a pass counts as long.
STEP_ROWS, PASS_ROWS, LONG_ROWS = 16, 128, 512
# Products are timed back to back, as a pass runs them. One alone mostly waits for threads to wake.
ROUNDS, MOST_REPEATS = 8, 16

Product = Callable[[torch.nn.Linear, torch.Tensor], torch.Tensor]


@contextmanager
def multiplying(products: Mapping[torch.nn.Linear, Product]) -> Iterator[None]:
    """Temporarily replace each layer's `forward` with its given product."""
    for layer, product in products.items():
        layer.forward = partial(product, layer)
    try:
        yield
    finally:
        for layer in products:
            del layer.forward


class OneDNN:
    """Runs a model's linear layers on oneDNN for one run, caching the most used weights."""

    def __init__(self, network: Network) -> None:
        self._layers = [m for m in network.module.modules() if type(m) is torch.nn.Linear]
        self._uses = dict.fromkeys(self._layers, 0)
        self._copies: dict[torch.nn.Module, torch.Tensor] = {}
        self._dtype, self._hidden = product_dtype(network.module.dtype), network.config.hidden_size
        self._room, self._scratch = REORDERED_BYTES[self._dtype], torch.empty(0, dtype=self._dtype)

    def computing(self) -> AbstractContextManager[None]:
        return multiplying(dict.fromkeys(self._layers, self._linear))

    def _linear(self, layer: torch.nn.Linear, states: torch.Tensor) -> torch.Tensor:
        if not states.numel() or torch.is_grad_enabled():
            return torch.nn.functional.linear(states, layer.weight, layer.bias)
        bias = None if layer.bias is None else layer.bias.to(self._dtype)
        inputs = states.to(self._dtype).contiguous()
        is_long = states.shape[:-1].numel() >= LONG_ROWS
        if is_long and long_gain(self._dtype, self._hidden) < LEAST_GAIN:
            return torch.nn.functional.linear(inputs, self._converted(layer), bias).to(states.dtype)
        return _product(inputs, self._weight(layer), bias).to(states.dtype)

    def _converted(self, layer: torch.nn.Linear) -> torch.Tensor:
        """Return the layer's weight in the products' dtype, which is valid until the next call."""
        if (weight := layer.weight).dtype == self._dtype:
            return weight
        if weight.numel() > len(self._scratch):  # fresh pages cost more than the conversion
            self._scratch = torch.empty(weight.numel(), dtype=self._dtype)
        return self._scratch[: weight.numel()].view(weight.shape).copy_(weight)

    def _weight(self, layer: torch.nn.Linear) -> torch.Tensor:
        """As `_converted`, but in oneDNN's own layout once it has been used enough."""
        if layer in self._copies:
            return self._copies[layer]
        weight = self._converted(layer)
        self._uses[layer] += 1
        if self._uses[layer] > USES_BEFORE_COPY and weight.nbytes <= self._room:
            self._room -= weight.nbytes
            weight = self._copies[layer] = _reordered(weight)
        return weight


def kernel_obstacle(network: Network) -> str | None:
    """Return why oneDNN cannot be used, or None if it is correct and faster."""
    if not all(weight.is_cpu for weight in network.module.parameters()):
        return "the model is not wholly on the processor"
    if obstacle := _one_dnn_obstacle():
        return obstacle
    gain = speed_gain(network.module.dtype, network.config.hidden_size)
    return None if gain >= LEAST_GAIN else f"oneDNN's are only {gain:.1f} times as fast here"


def _one_dnn_obstacle() -> str | None:
    if os.environ.get(KERNELS) == "0":
        return f"{KERNELS} is 0"
    if not (platform.machine() == "x86_64" and torch.backends.mkldnn.is_available()):
        return "the processor is no x86"
    try:
        return None if _error() < 1e-4 else "oneDNN's products are wrong"
    except (AttributeError, RuntimeError, TypeError) as error:  # the calls are private
        return f"oneDNN cannot be called ({type(error).__name__})"


def speed_gain(dtype: torch.dtype, hidden: int) -> float:
    """Return oneDNN's speedup over torch's default matmul."""
    timings = (_rates(dtype, hidden, rows) for rows in (STEP_ROWS, PASS_ROWS))
    return statistics.geometric_mean(fast / usual for usual, fast in timings)


def long_gain(dtype: torch.dtype, hidden: int) -> float:
    """Return that speedup in a long pass, where it can be a loss though short ones gain."""
    usual, fast = _rates(dtype, hidden, LONG_ROWS)
    return fast / usual


def product_rate(dtype: str, hidden: int) -> float:
    """Return the FLOP/s of the faster kernels, for a model of this width."""
    return max(_rates(getattr(torch, dtype), hidden, PASS_ROWS))


@cache
def _rates(dtype: torch.dtype, hidden: int, rows: int) -> tuple[float, float]:
    """Time a product of the model's width, by torch and then by oneDNN where that can be called."""
    width, wide = min(hidden, 2048), product_dtype(dtype)
    states, weight = torch.ones(rows, width), torch.ones(2 * width, width)
    ways = [partial(torch.nn.functional.linear, states.to(dtype), weight.to(dtype))]
    if not _one_dnn_obstacle():
        ways.append(partial(_product, states.to(wide), _reordered(weight.to(wide)), None))
    operations = 2 * rows * weight.numel()
    count = min(MOST_REPEATS, 1 + 10**9 // operations)
    rounds = [[timeit.timeit(way, number=count) for way in ways] for _ in range(ROUNDS)]
    rates = [count * operations / min(times) for times in zip(*rounds, strict=True)]
    return rates[0], rates[-1]


def product_dtype(dtype: torch.dtype) -> torch.dtype:
    """Return the dtype in which this processor best multiplies weights of the given one."""
    has_instructions = torch.cpu._is_avx512_bf16_supported()
    return dtype if dtype == torch.bfloat16 and has_instructions else torch.float32


def _error() -> float:
    states, weight = torch.rand(2, 48, 64, generator=torch.Generator().manual_seed(0))
    bias, expected = weight[:, 0].contiguous(), states @ weight.T + weight[:, 0]
    products = (_product(states, form, bias) for form in (weight, _reordered(weight)))
    return max(float((product / expected - 1).abs().max()) for product in products)


def _product(states: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor | None) -> torch.Tensor:
    return torch.ops.mkldnn._linear_pointwise(states, weight, bias, "none", [], "")


def _reordered(weight: torch.Tensor) -> torch.Tensor:
    return torch.ops.mkldnn._reorder_linear_weight(weight, 256)

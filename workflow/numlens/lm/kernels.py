"""Faster products and attention on the CPU, for the same numbers up to the order of summation."""

import platform
from collections.abc import Iterator
from contextlib import nullcontext
from typing import Any

import torch
from torch.overrides import TorchFunctionMode
from torch.utils.weak import WeakIdKeyDictionary

from numlens.lm.attention import BlockAttention
from numlens.lm.network import Network
from numlens.lm.requests import Reply

# Weights are copied into oneDNN's own layout up to this size. Small layers gain the most.
REORDERED_BYTES = 2**31


class _Kernels(TorchFunctionMode):
    """Sends linear layers to oneDNN, as torch's default library is slow on AMD processors.

    A processor without bfloat16 instructions multiplies ten times faster in float32, which is
    also the precision in which a bfloat16 product is summed.
    """

    def __init__(self, room: int) -> None:
        super().__init__()
        native = torch.ops.mkldnn._is_mkldnn_bf16_supported()
        self._dtypes = (torch.float32,) if native else (torch.float32, torch.bfloat16)
        self._reordered, self._room = WeakIdKeyDictionary(), room
        self._attention = BlockAttention()

    def __torch_function__(self, func: Any, _: Any, args: tuple = (), kwargs: Any = None) -> Any:
        if func is torch.nn.functional.linear and not kwargs and self._takes(*args):
            return self._linear(*args)
        attends = func is torch.nn.functional.scaled_dot_product_attention and len(args) == 3
        if attends and self._attention.takes(args[0], **kwargs or {}):
            return self._attention(*args, **kwargs)
        return func(*args, **kwargs or {})

    def _takes(self, states: torch.Tensor, weight: torch.Tensor, _: Any = None) -> bool:
        return states.dtype == weight.dtype in self._dtypes and states.is_cpu and states.numel() > 0

    def _linear(self, states: torch.Tensor, weight: torch.Tensor, bias: Any = None) -> torch.Tensor:
        lasting = isinstance(weight, torch.nn.Parameter)  # unlike a slice of all experts' weights
        if lasting and weight not in self._reordered and 4 * weight.numel() <= self._room:
            self._room -= 4 * weight.numel()
            self._reordered[weight] = torch.ops.mkldnn._reorder_linear_weight(weight.float(), 256)
        wide = self._reordered[weight] if weight in self._reordered else weight.float()
        return torch.ops.mkldnn._linear_pointwise(
            states.float().contiguous(),
            wide,
            None if bias is None else bias.float(),
            "none",
            [],
            "",
        ).to(states.dtype)


def with_fast_kernels(replies: Iterator[Reply], network: Network) -> Iterator[Reply]:
    """Speed up the passes behind `replies`, and leave alone the caller's code between them.

    The copies of the weights last for this one run, so a model may be changed between runs.
    """
    suits = platform.machine() == "x86_64" and torch.backends.mkldnn.is_available()
    offloaded = any(weight.is_meta for weight in network.module.parameters())
    room = 0 if offloaded else REORDERED_BYTES
    kernels = _Kernels(room) if suits and network.device.type == "cpu" else nullcontext()
    while True:
        with kernels:
            reply = next(replies, None)
        if reply is None:
            return
        yield reply

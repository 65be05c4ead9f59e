"""Mixed-precision training on the CPU: run matmuls in the dtype that is fastest there.

With instructions for bfloat16, that about halves a float32 model's time. Its states stay in
float32, as does every answer that is scored. Without them, torch takes tens of times as long for
a gradient in bfloat16 as in float32.
"""

import os
from contextlib import AbstractContextManager
from typing import Any
from weakref import WeakKeyDictionary

import torch

from numlens.lm.local.kernels import Product, multiplying, product_dtype
from numlens.lm.local.network import Network
from numlens.lm.settings import KERNELS

NARROWEST = 256  # hidden size. Below it, converting to bfloat16 costs more than the products
_COPIES: WeakKeyDictionary[torch.nn.Module, torch.Tensor] = WeakKeyDictionary()


def mixed_precision(network: Network) -> AbstractContextManager[None]:
    """Run the frozen linear layers in another dtype, if that is faster."""
    return multiplying(_quicker_products(network))


def _quicker_products(network: Network) -> dict[torch.nn.Linear, Product]:
    if network.device.type != "cpu" or os.environ.get(KERNELS) == "0":
        return {}
    dtype = network.module.dtype
    if product_dtype(dtype) != dtype:
        return dict.fromkeys(_frozen(network.module), _in_float32)
    has_instructions = product_dtype(torch.bfloat16) == torch.bfloat16
    if dtype == torch.float32 and has_instructions and network.config.hidden_size >= NARROWEST:
        return dict.fromkeys(_frozen(network.blocks), _in_bfloat16)
    return {}


def _frozen(part: torch.nn.Module) -> list[torch.nn.Linear]:
    return [m for m in part.modules() if type(m) is torch.nn.Linear and not m.weight.requires_grad]


def _in_bfloat16(layer: torch.nn.Linear, states: torch.Tensor) -> torch.Tensor:
    if layer not in _COPIES:
        _COPIES[layer] = layer.weight.bfloat16()
    products = torch.nn.functional.linear(states.bfloat16(), _COPIES[layer]).float()
    return products if layer.bias is None else products + layer.bias


def _in_float32(layer: torch.nn.Linear, states: torch.Tensor) -> torch.Tensor:
    products = _Float32Matmul.apply(states.float(), layer.weight)
    return (products if layer.bias is None else products + layer.bias).to(states.dtype)


class _Float32Matmul(torch.autograd.Function):
    """Float32 matmul that upcasts again in backward, where autograd would keep each copy."""

    @staticmethod
    def forward(context: Any, states: torch.Tensor, weight: torch.Tensor) -> torch.Tensor:
        context.save_for_backward(weight)
        return torch.nn.functional.linear(states, weight.float())

    @staticmethod
    def backward(context: Any, gradient: torch.Tensor) -> tuple[torch.Tensor, None]:
        (weight,) = context.saved_tensors
        return gradient @ weight.float(), None

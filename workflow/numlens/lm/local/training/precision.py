"""Train a float32 model's additions with products in bfloat16, where a processor is built for it.

That about halves their time. The states stay in float32, as does every answer that is scored.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from weakref import WeakKeyDictionary

import torch

from numlens.lm.local.network import Network
from numlens.lm.settings import KERNELS

NARROWEST = 256  # hidden size. Below it, converting costs more than the products
_COPIES: WeakKeyDictionary[torch.nn.Module, torch.Tensor] = WeakKeyDictionary()


@contextmanager
def quick_products(network: Network) -> Iterator[None]:
    """Have the blocks' frozen linear layers multiply in bfloat16, if that is the quicker."""
    modules = network.blocks.modules() if _gains(network) else ()
    layers = [m for m in modules if type(m) is torch.nn.Linear and not m.weight.requires_grad]
    for layer in layers:
        layer.forward = partial(_product, layer)
    try:
        yield
    finally:
        for layer in layers:
            del layer.forward


def _gains(network: Network) -> bool:
    return (
        network.device.type == "cpu"
        and network.module.dtype == torch.float32
        and network.config.hidden_size >= NARROWEST
        and torch.cpu._is_avx512_bf16_supported()
        and os.environ.get(KERNELS) != "0"
    )


def _product(layer: torch.nn.Linear, states: torch.Tensor) -> torch.Tensor:
    if layer not in _COPIES:
        _COPIES[layer] = layer.weight.bfloat16()
    products = torch.nn.functional.linear(states.bfloat16(), _COPIES[layer]).float()
    return products if layer.bias is None else products + layer.bias

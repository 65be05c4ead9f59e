"""Whether a model's weights fit on its GPUs, for both the preflight check and the job."""

from collections.abc import Mapping, Sequence
from typing import Any

import torch
from transformers import (
    MODEL_FOR_CAUSAL_LM_MAPPING,
    AutoConfig,
    AutoModelForCausalLM,
    AutoModelForImageTextToText,
)

from numlens.lm.local.support import stays_quantised

WEIGHTS_SHARE = 0.92  # of a GPU's free memory. The rest is for activations
# Of a card's nominal memory. Error correction and the driver take up to the rest.
FREE_SHARE = 0.93


def room_for_weights(free_bytes: float) -> int:
    return int(WEIGHTS_SHARE * free_bytes)


def gpu_fit_error(config: Mapping[str, Any], dtype: str, free_bytes: Sequence[float]) -> str | None:
    """Return why a model does not fit on GPUs with this much free memory each, or None.

    `config` is the checkpoint's config.json. The size of one that stays quantised is unknown, so it
    passes.
    """
    if stays_quantised(config):
        return None
    parsed = AutoConfig.for_model(**config)
    width = (
        (parsed.dtype or torch.bfloat16) if dtype == "auto" else getattr(torch, dtype)
    ).itemsize
    module = meta_model(parsed)
    weights = width * _count(module)
    # A block is never split, so each GPU but the last may leave that much unused.
    stacks = (part for part in module.modules() if isinstance(part, torch.nn.ModuleList))
    parts = [module.get_input_embeddings(), *(block for stack in stacks for block in stack)]
    unused = (len(free_bytes) - 1) * width * max(map(_count, parts))
    room = sum(map(room_for_weights, free_bytes)) - unused
    if weights <= room:
        return None
    return (
        f"its weights need {weights / 1e9:.1f} GB, and its GPUs have room for {room / 1e9:.1f} GB. "
        "Raise `gpus` in its `model_catalog` entry, or allow a slow run with `offload_above_mb`."
    )


def auto_class(config: Any) -> Any:
    """Return the class that loads a model. One inside a multimodal wrapper is loaded whole."""
    causal = type(config) in MODEL_FOR_CAUSAL_LM_MAPPING
    return AutoModelForCausalLM if causal else AutoModelForImageTextToText


def meta_model(config: Any) -> Any:
    """Build the model on the meta device: shapes without weights."""
    with torch.device("meta"):
        return auto_class(config).from_config(config, attn_implementation="eager")


def _count(module: torch.nn.Module) -> int:
    return sum(weight.numel() for weight in module.parameters())

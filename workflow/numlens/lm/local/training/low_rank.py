"""Add LoRA to a model's attention, and save the adapter in PEFT's format."""

import os
import re
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import torch
from peft import LoraConfig, get_peft_model
from transformers.pytorch_utils import Conv1D

from numlens.errors import InputError
from numlens.lm.local.checkpoint import Checkpoint
from numlens.lm.local.engine import Engine
from numlens.lm.local.hub import ADAPTER
from numlens.lm.local.network import Network

ATTENTION = r"^\w*att\w*\."


def exclusive_engine(checkpoint: Checkpoint) -> Engine:
    if checkpoint.adapter or (checkpoint.folder / ADAPTER).exists():
        raise InputError(
            f"{checkpoint.source} has an adapter already. Merge it into the weights with PEFT's "
            "`merge_and_unload` first."
        )
    return checkpoint.exclusive_engine()


def with_lora(network: Network, blocks: Iterable[int], rank: int, seed: int = 0) -> Any:
    """Return a PEFT model with LoRA on these blocks' attention, initialised to no change."""
    names = {id(module): name for name, module in network.module.named_modules()}
    projections = [
        names[id(module)]
        for block in blocks
        for name, module in network.blocks[block].named_modules()
        if re.search(ATTENTION, name) and isinstance(module, torch.nn.Linear | Conv1D)
    ]
    if not projections:
        raise InputError(f"numlens cannot find the attention of {network.config.model_type}.")
    # A list would be saved in the order of a set, and the adapter's checksum would vary.
    pattern = "|".join(map(re.escape, sorted(projections)))
    config = LoraConfig(r=rank, lora_alpha=rank, target_modules=pattern, task_type="CAUSAL_LM")
    torch.manual_seed(seed)
    with warnings.catch_warnings(action="ignore"):  # that it transposes GPT-2's layers
        return get_peft_model(network.module, config)


def save_adapter(adapted: Any, checkpoint: Checkpoint, folder: Path) -> None:
    """Save in PEFT's format, with the base's name and none of the user's own paths."""
    config, base = adapted.peft_config["default"], Path(checkpoint.source).expanduser()
    config.base_model_name_or_path, config.revision = checkpoint.source, checkpoint.revision
    if base.is_dir():
        base = Path(os.path.relpath(base))
        # With the dot, PEFT cannot take a folder's name for that of a model on the hub.
        config.base_model_name_or_path = f"./{base.name if '..' in base.parts else base}"
        config.revision = None
    adapted.save_pretrained(folder, save_embedding_layers=False)
    (folder / "README.md").unlink()  # an empty model card

"""Give a model a low-rank change of its attention, and save that as PEFT does."""

import os
import re
import warnings
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import torch
from peft import LoraConfig, get_peft_model
from transformers.pytorch_utils import Conv1D

from numlens.errors import InputError
from numlens.lm.local.checkpoint import Checkpoint
from numlens.lm.local.hub import ADAPTER
from numlens.lm.local.network import HEADS_JOIN, Network

ATTENTION = r"^\w*att\w*\."


def network_to_change(checkpoint: Checkpoint) -> Network:
    if checkpoint.adapter or (checkpoint.folder / ADAPTER).exists():
        raise InputError(
            f"{checkpoint.source} has an adapter already. Merge it into the weights with PEFT's "
            "`merge_and_unload`, or keep `repair.methods` to [instruction]."
        )
    return checkpoint.engine_to_change().network


def projections(network: Network, blocks: Iterable[int], pattern: str) -> dict[str, Any]:
    """Return the linear layers of these blocks whose names match, by their names in the model."""
    names = {id(module): name for name, module in network.module.named_modules()}
    found = {
        names[id(module)]: module
        for block in blocks
        for name, module in network.blocks[block].named_modules()
        if re.search(pattern, name) and isinstance(module, torch.nn.Linear | Conv1D)
    }
    if not found:
        raise InputError(f"numlens cannot find the attention of {network.config.model_type}.")
    return found


def with_lora(network: Network, targets: Iterable[str], rank: int, seed: int = 0) -> Any:
    """Return a PEFT model, whose change is nothing yet and is added unscaled."""
    # A list would be saved in the order of a set, and the adapter's checksum would vary.
    names = "|".join(map(re.escape, sorted(targets)))
    config = LoraConfig(r=rank, lora_alpha=rank, target_modules=names, task_type="CAUSAL_LM")
    torch.manual_seed(seed)
    with warnings.catch_warnings(action="ignore"):  # that it transposes GPT-2's layers
        return get_peft_model(network.module, config)


def save_adapter(adapted: Any, checkpoint: Checkpoint, folder: Path) -> None:
    """Save as PEFT does, with the base's name and none of the author's own folders."""
    config, base = adapted.peft_config["default"], Path(checkpoint.source).expanduser()
    config.base_model_name_or_path, config.revision = checkpoint.source, checkpoint.revision
    if base.is_dir():
        base = Path(os.path.relpath(base))
        # With the dot, PEFT cannot take a folder's name for that of a model on the hub.
        config.base_model_name_or_path = f"./{base.name if '..' in base.parts else base}"
        config.revision = None
    adapted.save_pretrained(folder, save_embedding_layers=False)
    (folder / "README.md").unlink()  # a blank form


@torch.no_grad()
def scaled_heads(network: Network, heads: Mapping[int, Sequence[int]], scale: float) -> Any:
    """Return a PEFT model in which these heads of each block have their outputs times `scale`.

    A head's output meets only its own columns of the matrix that joins the heads, so adding
    (scale - 1) times those columns is an exact change of low rank.
    """
    factors = {}
    for block, own in heads.items():
        ((name, join),) = projections(network, [block], HEADS_JOIN).items()
        width = join.nx if isinstance(join, Conv1D) else join.in_features
        picks = torch.eye(width).unflatten(0, (network.config.num_attention_heads, -1))[list(own)]
        picks = picks.flatten(0, 1).to(network.device, network.module.dtype)
        # By calling the layer, as its weight may be transposed, quantised or offloaded.
        columns = join(picks).float() - join(torch.zeros_like(picks)).float()
        factors[name] = picks, (scale - 1) * columns.T
    adapted = with_lora(network, factors, max(len(picks) for picks, _ in factors.values()))
    for name, (picks, change) in factors.items():
        layer = network.module.get_submodule(name)
        layer.lora_A["default"].weight.zero_()[: len(picks)] = picks
        layer.lora_B["default"].weight.zero_()[:, : len(picks)] = change
    return adapted

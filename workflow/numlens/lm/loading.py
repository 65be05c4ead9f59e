"""Load any Hugging Face causal model, by name or from a folder."""

from pathlib import Path
from typing import Any

import torch
from transformers import AutoConfig, GenerationConfig
from transformers.utils import logging as transformers_logging

from numlens.config import Model
from numlens.errors import InputError
from numlens.lm import hub
from numlens.lm.adapters import adapted, base_alone
from numlens.lm.fetch import local_folder
from numlens.lm.memory import auto_class, weightless
from numlens.lm.model import LanguageModel
from numlens.lm.support import refusal
from numlens.lm.tokens import load_tokenizer
from numlens.store.digests import checkpoint_digest, folder_digest
from numlens.store.makers import Maker


def load_model(
    source: str | Path,
    dtype: str = "auto",
    *,
    revision: str | None = None,
    device: str | dict[str, Any] = "auto",
    untrained_seed: int | None = None,
    chat: bool = False,
    adapter: str | Path | None = None,
    adapter_revision: str | None = None,
    **placement: Any,
) -> LanguageModel:
    """Load a model and choose its engine path.

    `dtype="auto"` is the checkpoint's own on a GPU, and float32 on the CPU, where half
    precision is often several times slower. `device` is accelerate's device map, and `placement`
    its `max_memory` or `offload_folder`. With `untrained_seed`, the weights are drawn afresh.
    With `chat`, prompts go through the chat template. A PEFT adapter is applied if it is given as
    `adapter`, is the `source` itself, or lies beside its weights.
    """
    transformers_logging.disable_progress_bar()
    if device == "auto" and not placement and not torch.cuda.is_available():
        device = "cpu"
    if dtype == "auto" and device == "cpu":
        dtype = "float32"
    own = {"adapter": adapter and str(adapter), "adapter_revision": adapter_revision or "main"}
    entry = hub.with_adapter_apart(Model(str(source), revision or "main", **own))  # type: ignore[arg-type]
    trained = untrained_seed is None
    configs = hub.read_config(entry.source, entry.revision), hub.adapter_config(entry)
    if why := refusal(*configs, gpus=int(device != "cpu")):
        raise InputError(f"{source}: {why}")
    folder = local_folder(entry.source, entry.revision, weights=trained, config="config.json")
    addition = folder if configs[1] and trained else None
    if entry.adapter and trained:
        addition = local_folder(
            entry.adapter, entry.adapter_revision, weights=True, config=hub.ADAPTER
        )
    # On CUDA, transformers would fetch kernels from the hub, as it would for the kind of attention
    # that some checkpoints name. Nodes often lack the network, and that code is not pinned.
    config = AutoConfig.from_pretrained(folder, attn_implementation=None, trust_remote_code=False)
    options: dict[str, Any] = {"config": config, "dtype": dtype, "device_map": device}
    options |= {"use_kernels": False, **placement}
    if getattr(config.get_text_config(), "attn_logit_softcapping", None):
        options["attn_implementation"] = "eager"  # SDPA leaves the cap out

    if untrained_seed is None:
        with base_alone(folder) as base:
            module, report = auto_class(config).from_pretrained(
                base, output_loading_info=True, **options
            )
        # transformers fills gaps with random numbers, which would pass for a trained model.
        if missing := sorted(report["missing_keys"]):
            raise InputError(f"{source} lacks {len(missing)} weights, such as {missing[0]}.")
    else:
        module = _untrained(untrained_seed, options)

    tokenizer = load_tokenizer(folder, addition)
    module = adapted(module, addition, len(tokenizer)) if addition else module

    # A checkpoint's sampling and penalties would otherwise survive `do_sample=False`.
    ends = module.generation_config.eos_token_id
    pad = ends[0] if isinstance(ends, list) else ends
    module.generation_config = GenerationConfig(
        do_sample=False, eos_token_id=ends, pad_token_id=pad
    )
    maker = _maker(entry.source, folder, untrained_seed, addition)
    return LanguageModel(module.eval(), tokenizer, maker, chat)


def _maker(source: str, folder: Path, untrained_seed: int | None, adapter: Path | None) -> Maker:
    commit = folder.name if folder.parent.name == "snapshots" else checkpoint_digest(folder)
    weights = (
        checkpoint_digest(folder, (".safetensors", ".bin")) if untrained_seed is None else None
    )
    return Maker(
        source,
        commit,
        untrained_seed,
        weights,
        folder_digest(adapter, "adapter_*") if adapter else None,
    )


def _untrained(seed: int, options: dict[str, Any]) -> Any:
    """Load an empty checkpoint, so that each weight is initialised on the device it belongs to."""
    architecture = type(weightless(options["config"]))
    if options["dtype"] == "auto":
        options = options | {"dtype": options["config"].dtype or "float32"}
    verbosity = transformers_logging.get_verbosity()
    transformers_logging.set_verbosity_error()
    try:
        with torch.random.fork_rng():
            torch.manual_seed(seed)
            return architecture.from_pretrained(None, state_dict={}, **options)
    finally:
        transformers_logging.set_verbosity(verbosity)

"""Load any Hugging Face causal model, by name or from a folder."""

from pathlib import Path
from typing import Any

import torch
from transformers import AutoConfig, GenerationConfig
from transformers.utils import logging as transformers_logging

from numlens.config import Model
from numlens.errors import InputError
from numlens.lm.local import hub
from numlens.lm.local.adapters import adapted, base_alone
from numlens.lm.local.engine import Engine
from numlens.lm.local.fetch import local_folder
from numlens.lm.local.memory import auto_class, meta_model
from numlens.lm.local.support import ask_to_dequantise, refusal
from numlens.lm.local.tokens import load_tokenizer
from numlens.store.digests import WEIGHT_SUFFIXES, checkpoint_digest, folder_digest
from numlens.store.model_ids import ModelId


def load_engine(
    source: str | Path,
    dtype: str = "auto",
    *,
    revision: str | None = None,
    device: str | dict[str, Any] = "auto",
    untrained_seed: int | None = None,
    adapter: str | Path | None = None,
    adapter_revision: str | None = None,
    **placement: Any,
) -> Engine:
    """Load a model, with the options that `load_model` describes.

    A PEFT adapter is applied if it is given as `adapter`, is the `source` itself, or lies beside
    its weights. On the CPU `auto` is float32, as half precision is often several times slower.
    """
    transformers_logging.disable_progress_bar()
    if device == "auto" and not placement and not torch.cuda.is_available():
        device = "cpu"
    if dtype == "auto" and device == "cpu":
        dtype = "float32"
    entry = hub.resolve_adapter_base(
        Model(
            str(source),
            revision or "main",
            adapter=str(adapter) if adapter else None,
            adapter_revision=adapter_revision or "main",
        )
    )
    trained = untrained_seed is None
    configs = hub.read_config(entry.source, entry.revision), hub.adapter_config(entry)
    if why := refusal(*configs, gpus=int(device != "cpu")):
        raise InputError(f"{source}: {why}")
    folder = local_folder(entry.source, entry.revision, weights=trained, config="config.json")
    adapter_folder = folder if configs[1] and trained else None
    if entry.adapter and trained:
        adapter_folder = local_folder(
            entry.adapter, entry.adapter_revision, weights=True, config=hub.ADAPTER
        )
    # On CUDA, transformers would fetch kernels from the hub, as it would for the kind of attention
    # that some checkpoints name. Nodes often lack the network, and that code is not pinned.
    config = AutoConfig.from_pretrained(folder, attn_implementation=None, trust_remote_code=False)
    ask_to_dequantise(config)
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

    tokenizer = load_tokenizer(folder, adapter_folder)
    module = adapted(module, adapter_folder, len(tokenizer)) if adapter_folder else module

    # A checkpoint's sampling and penalties would otherwise survive `do_sample=False`.
    ends = module.generation_config.eos_token_id
    pad = ends[0] if isinstance(ends, list) else ends
    module.generation_config = GenerationConfig(
        do_sample=False, eos_token_id=ends, pad_token_id=pad
    )
    model_id = _model_id(entry.source, folder, untrained_seed, adapter_folder)
    return Engine(module.eval(), tokenizer, model_id)


def _model_id(
    source: str, folder: Path, untrained_seed: int | None, adapter: Path | None
) -> ModelId:
    commit = folder.name if folder.parent.name == "snapshots" else checkpoint_digest(folder)
    weights = checkpoint_digest(folder, WEIGHT_SUFFIXES) if untrained_seed is None else None
    return ModelId(
        source,
        commit,
        untrained_seed,
        weights,
        folder_digest(adapter, "adapter_*") if adapter else None,
    )


def _untrained(seed: int, options: dict[str, Any]) -> Any:
    """Load an empty checkpoint, so that each weight is initialised on the device it belongs to."""
    architecture = type(meta_model(options["config"]))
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

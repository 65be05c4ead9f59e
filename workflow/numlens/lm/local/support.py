"""Detect unsupported checkpoints from their config files alone."""

from collections.abc import Mapping
from typing import Any

# Known to work, so no slow import of transformers is needed.
FAMILIAR = ("llama", "qwen2", "qwen3", "mistral", "gpt2", "gpt_neox", "gemma2")
STACKED = ("altup_num_inputs", "hc_mult")  # the number of residual streams
# They add tokens to a prompt, or act only after some.
POSITIONAL_ADAPTERS = {"PROMPT_TUNING", "PREFIX_TUNING", "P_TUNING", "ADAPTION_PROMPT", "CPT"}
POSITIONAL_ADAPTERS |= {"MULTITASK_PROMPT_TUNING", "CARTRIDGE"}

# Methods of quantisation. transformers would fetch kernels from the hub for the first, unless their
# weights are dequantised on load. The second compute in a library that the user installs.
DEQUANTISED = ("fp8", "mxfp8", "mxfp4", "compressed-tensors")
KEPT_QUANTISED = ("bitsandbytes", "awq", "gptq", "auto-round", "hqq", "quanto", "torchao", "aqlm")


def refusal(config: Mapping[str, Any], adapter: Mapping[str, Any] | None, gpus: int) -> str | None:
    """Return why a model cannot run. `gpus` is how many it gets, wherever they are."""
    text, kind = {**config, **(config.get("text_config") or {})}, config.get("model_type")
    if any((text.get(key) or 1) > 1 for key in STACKED):
        return f"{kind} has several residual streams, so a layer has no one state to read."
    if config.get("is_encoder_decoder"):
        return f"{kind} is an encoder-decoder model, and numlens needs a causal one."
    if adapter and (
        adapter.get("peft_type") in POSITIONAL_ADAPTERS or adapter.get("alora_invocation_tokens")
    ):
        return (
            f"its adapter ({adapter.get('peft_type')}) depends on places in the prompt. numlens "
            "takes those that change weights alone, such as LoRA."
        )
    if kind not in FAMILIAR and (why := _unknown(kind)):
        return why
    return (
        _quantised(quantisation, gpus)
        if (quantisation := text.get("quantization_config"))
        else None
    )


def _unknown(kind: str | None) -> str | None:
    from transformers.models.auto import modeling_auto as auto

    if (
        kind
        in auto.MODEL_FOR_CAUSAL_LM_MAPPING_NAMES | auto.MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING_NAMES
    ):
        return None
    return (
        f"this transformers has no causal language model of the type {kind}, and numlens runs no "
        "code from a checkpoint."
    )


def ask_to_dequantise(config: Any) -> None:
    """Set a parsed config to dequantise on load, if its method needs that."""
    for part in (config, config.get_text_config()):
        if settings := getattr(part, "quantization_config", None):
            part.quantization_config = _as_loaded(settings)


def stays_quantised(config: Mapping[str, Any]) -> bool:
    settings = {**config, **(config.get("text_config") or {})}.get("quantization_config")
    return bool(settings and _method(settings) not in DEQUANTISED)


def _method(settings: Mapping[str, Any]) -> str:
    return settings.get("quant_method", "bitsandbytes")


def _as_loaded(settings: Mapping[str, Any]) -> dict[str, Any]:
    return {**settings, "dequantize": True} if _method(settings) in DEQUANTISED else dict(settings)


def _quantised(settings: Mapping[str, Any], gpus: int) -> str | None:
    import torch
    from transformers.quantizers import AutoHfQuantizer

    fault = f"it is quantised ({_method(settings)}), and cannot load here:"
    if _method(settings) not in DEQUANTISED + KEPT_QUANTISED:
        return f"{fault} it may need code from the hub. Use the unquantised checkpoint."
    try:
        quantizer = AutoHfQuantizer.from_config(_as_loaded(settings), pre_quantized=True)
        quantizer.validate_environment(device_map="auto" if gpus else {"": "cpu"})
    except Exception as error:  # each method refuses in a way of its own
        elsewhere = gpus and not torch.cuda.is_available()  # as on a login node
        if isinstance(error, ImportError | ValueError) or not elsewhere:
            cause = str(error).strip()[:200]
            return f"{fault} {cause} Fix that, or use the unquantised checkpoint."
    return None

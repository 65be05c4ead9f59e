"""Apply an adapter as PEFT does. Merging it in bfloat16 would round much of it away."""

import tempfile
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch

from numlens.errors import InputError
from numlens.lm.local.hub import ADAPTER, ADAPTER_WEIGHTS


@contextmanager
def base_alone(folder: Path) -> Iterator[Path]:
    """Yield the folder without any adapter files, which transformers would load unchecked."""
    if not (folder / ADAPTER).exists():
        yield folder
        return
    with tempfile.TemporaryDirectory(prefix="numlens-base-") as scratch:
        for path in folder.iterdir():
            if not path.name.startswith("adapter_"):
                Path(scratch, path.name).symlink_to(path.absolute())
        yield Path(scratch)


def adapted(module: Any, folder: Path, vocabulary: int) -> Any:
    """Return the module with the adapter in `folder`, whose tokenizer has `vocabulary` tokens."""
    from peft import PeftConfig, PeftModel

    rows = _saved_embedding_rows(module, folder)
    if rows or vocabulary > module.get_input_embeddings().num_embeddings:
        with torch.random.fork_rng():  # rows that the adapter does not save are random
            torch.manual_seed(0)
            module.resize_token_embeddings(rows or vocabulary)
    config = PeftConfig.from_pretrained(str(folder))
    config.inference_mode = True
    try:
        with warnings.catch_warnings(action="ignore"):
            wrapped = PeftModel(module, config)
            report = wrapped.load_adapter(str(folder), "default")
    except (ValueError, RuntimeError) as error:
        raise InputError(
            f"The adapter {folder} does not fit this model: {str(error)[:300]}"
        ) from error
    # PEFT would leave such weights out with a warning.
    stray = [*report.unexpected_keys, *report.missing_keys]
    if stray := [key for key in stray if ".modules_to_save.weight" not in key]:  # saved twice
        raise InputError(
            f"The adapter {folder} does not fit this model: {len(stray)} weights have no "
            f"counterpart, such as {stray[0]}."
        )
    return wrapped.get_base_model()


def _saved_embedding_rows(module: Any, folder: Path) -> int | None:
    """Return the size of the adapter's own embedding, which may be padded beyond its tokenizer."""
    from safetensors import safe_open

    embedding, path = module.get_input_embeddings(), folder / ADAPTER_WEIGHTS[0]
    name = next(name for name, part in module.named_modules() if part is embedding)
    if not path.exists():
        return None
    with safe_open(path, "pt") as saved:
        for key in saved.keys():  # noqa: SIM118, it is no mapping
            if key.endswith((f"{name}.weight", f"{name}.base_layer.weight")):
                return saved.get_slice(key).get_shape()[0]
    return None

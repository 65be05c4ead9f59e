"""A model's config and size, from a folder or the Hugging Face hub, without its weights."""

import errno
import json
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from numlens.config import Model
from numlens.errors import InputError

SMALL_FILES = ["*config.json", "*token*.json", "*.index.json", "chat_template.*", "tekken.json"]
SMALL_FILES += ["vocab*", "merges.txt", "*.model", "*.tiktoken"]
# In order of preference. Repositories often hold the same weights in several formats.
WEIGHTS = ["model*.safetensors", "pytorch_model*.bin"]
ADAPTER = "adapter_config.json"
ADAPTER_WEIGHTS = ["adapter_model.safetensors", "adapter_model.bin"]


@dataclass(frozen=True)
class Shape:
    """A model's size, from its config. The weights are counted as in a dense transformer."""

    layers: int
    hidden: int
    block_weights: int
    head_weights: int
    bytes_each: int  # in the checkpoint


def resolve_adapter_base(entry: Model) -> Model:
    """Where the source is an adapter alone, return its base as the source."""
    if entry.adapter or _has(entry.source, entry.revision, "config.json"):
        return entry
    if not _has(entry.source, entry.revision, ADAPTER):
        return entry
    config = read_config(entry.source, entry.revision, ADAPTER)
    base = config.get("base_model_name_or_path")
    if not base:
        raise InputError(
            f"{entry.source} is an adapter that names no base model. Give the base as `source`, "
            "and this as `adapter`."
        )
    adapter = {"adapter": entry.source, "adapter_revision": entry.revision}
    return replace(entry, source=base, revision=config.get("revision") or "main", **adapter)


def adapter_config(entry: Model) -> dict[str, Any] | None:
    """Return the config of the entry's adapter, or of one beside its weights."""
    if entry.adapter:
        return read_config(entry.adapter, entry.adapter_revision, ADAPTER)
    beside = _has(entry.source, entry.revision, ADAPTER)
    return read_config(entry.source, entry.revision, ADAPTER) if beside else None


def is_config_local(entry: Model) -> bool:
    """Say whether the model's config can be read without the network."""
    return _local_file(entry.source, entry.revision, "config.json") is not None


def shape(entry: Model) -> Shape:
    """Return a model's size. An InputError says why the model cannot be had."""
    entry = resolve_adapter_base(entry)
    config = read_config(entry.source, entry.revision)
    config |= config.get("text_config", {})

    def first(*keys: str, default: int = 0) -> int:
        return next((config[key] for key in keys if type(config.get(key)) is int), default)

    layers = first("num_hidden_layers", "n_layer", "num_layers")
    hidden = first("hidden_size", "n_embd", "d_model")
    heads = first("num_attention_heads", "n_head", default=1)
    attention = 2 * hidden * (1 + first("num_key_value_heads", default=heads) / heads)
    gated = "num_key_value_heads" in config  # the families with grouped keys have a third matrix
    inner = (3 if gated else 2) * first("intermediate_size", "n_inner", default=4 * hidden)
    is_float32 = config.get("dtype", config.get("torch_dtype", "float32")) == "float32"
    blocks = int(layers * hidden * (attention + inner))
    return Shape(layers, hidden, blocks, hidden * first("vocab_size"), 4 if is_float32 else 2)


def state_size(entry: Model) -> int:
    """Return the number of floats in one prompt's states."""
    size = shape(entry)
    return (size.layers + 1) * size.hidden


def download_size(entry: Model) -> int:
    """Return the bytes of weights that are not in the cache yet, or 0 if the hub does not say."""
    entry = resolve_adapter_base(entry)
    if Path(entry.source).expanduser().is_dir() or entry.untrained:
        return 0
    formats = (snapshot(entry.source, entry.revision, [kind], dry_run=True) for kind in WEIGHTS)
    try:
        files: list[Any] = next(filter(None, formats), [])
    except OSError:
        return 0
    return sum(file.file_size for file in files if file.will_download)


def snapshot(source: str, revision: str, patterns: list[str], *, dry_run: bool = False) -> Any:
    """Call the hub's `snapshot_download` for these files, at the top of the repository."""
    from huggingface_hub import snapshot_download, utils

    wanted: dict[str, Any] = {"allow_patterns": patterns, "ignore_patterns": ["*/*"]}
    is_brief = dry_run or patterns == SMALL_FILES
    with utils.disable_progress_bars() if is_brief else nullcontext():
        return snapshot_download(source, revision=revision, dry_run=dry_run, **wanted)


def cache_folder() -> Path:
    from huggingface_hub.constants import HF_HUB_CACHE

    return Path(HF_HUB_CACHE)


def read_config(source: str, revision: str, name: str = "config.json") -> dict[str, Any]:
    path = _local_file(source, revision, name) or _fetched(source, revision, name)
    try:
        return json.loads(path.read_bytes())
    except ValueError:
        raise InputError(f"{path} is not valid JSON.") from None


def _has(source: str, revision: str, name: str) -> bool:
    with suppress(InputError):
        return bool(_local_file(source, revision, name) or _fetched(source, revision, name))
    return False


def _local_file(source: str, revision: str, name: str) -> Path | None:
    if (folder := Path(source).expanduser()).is_dir():
        return folder / name if (folder / name).is_file() else None

    from huggingface_hub import try_to_load_from_cache

    with suppress(ValueError):  # not a valid repository id
        if isinstance(path := try_to_load_from_cache(source, name, revision=revision), str):
            return Path(path)
    return None


def _fetched(source: str, revision: str, name: str) -> Path:
    lacks = f"has no {name}, so it is not {'an adapter' if name == ADAPTER else 'a checkpoint'}."
    if Path(source).expanduser().is_dir():
        raise InputError(f"the folder {source} {lacks}")

    from huggingface_hub import errors, hf_hub_download

    try:
        return Path(hf_hub_download(source, name, revision=revision))
    except errors.RemoteEntryNotFoundError:
        cause = lacks
    except errors.GatedRepoError:
        cause = f"is gated. Accept its terms at huggingface.co/{source}, then `hf auth login`."
    except errors.RevisionNotFoundError:
        cause = f"has no revision {revision}."
    except (errors.RepositoryNotFoundError, errors.HFValidationError):
        cause = "is neither a folder nor a model that you can see on the hub. Check its `source`."
    except OSError as error:
        if error.errno in (errno.EROFS, errno.EACCES, errno.EPERM):
            raise InputError(
                f"{source} cannot be saved in {cache_folder()}. Set HF_HOME to a folder that you "
                "can write to."
            ) from None
        cause = "cannot be fetched. Check its `source`, `hf auth login` and the network."
    raise InputError(f"{source} {cause}")

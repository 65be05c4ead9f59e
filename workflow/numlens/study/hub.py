"""What can be learnt about a model before its weights are fetched."""

import json
from pathlib import Path
from typing import Any

SMALL_FILES = ["*.json", "*.txt", "*.model", "*.jinja", "*.tiktoken"]
# In order of preference. Repositories often hold the same weights in several formats.
WEIGHTS = ["model*.safetensors", "pytorch_model*.bin"]


def state_size(entry: dict[str, Any]) -> int:
    """Return the numbers in one prompt's states. A ValueError says why the model cannot be had."""
    config = json.loads(_config_file(entry).read_bytes())
    config = config.get("text_config", config)
    layers, hidden = (
        next((config[key] for key in keys if key in config), 0)
        for keys in (
            ("num_hidden_layers", "n_layer", "num_layers"),
            ("hidden_size", "n_embd", "d_model"),
        )
    )
    return (layers + 1) * hidden


def download_size(entry: dict[str, Any]) -> int:
    """Return the bytes of weights that are not in the cache yet, or 0 if the hub does not say."""
    from huggingface_hub import snapshot_download
    from huggingface_hub.utils import disable_progress_bars

    if Path(entry["source"]).expanduser().is_dir() or entry["untrained"]:
        return 0
    disable_progress_bars()  # or a real run would begin by printing "dry-run"
    try:
        files = snapshot_download(
            entry["source"], revision=entry["revision"], allow_patterns=WEIGHTS[0], dry_run=True
        )
    except OSError:
        return 0
    return sum(file.file_size or 0 for file in files if file.will_download)


def cache_folder() -> Path:
    from huggingface_hub.constants import HF_HUB_CACHE

    return Path(HF_HUB_CACHE)


def _config_file(entry: dict[str, Any]) -> Path:
    source = entry["source"]
    folder = Path(source).expanduser()
    if folder.is_dir():
        if not (folder / "config.json").is_file():
            raise ValueError(f"the folder {source} has no config.json, so it is not a checkpoint.")
        return folder / "config.json"

    from huggingface_hub import errors, hf_hub_download

    try:
        return Path(hf_hub_download(source, "config.json", revision=entry["revision"]))
    except errors.GatedRepoError:
        cause = f"is gated. Accept its terms at huggingface.co/{source}, then `hf auth login`."
    except errors.RevisionNotFoundError:
        cause = f"has no revision {entry['revision']}."
    except (errors.RepositoryNotFoundError, errors.HFValidationError):
        cause = "is neither a folder nor a model that you can see on the hub. Check its `source`."
    except OSError:
        cause = "cannot be fetched. Check its `source`, `hf auth login` and the network."
    raise ValueError(f"{source} {cause}")

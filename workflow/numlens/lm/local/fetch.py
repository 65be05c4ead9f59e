"""Download a model's files, so that its jobs can run offline."""

import re
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from numlens.config import Model
from numlens.errors import InputError
from numlens.lm.local.hub import (
    ADAPTER,
    ADAPTER_WEIGHTS,
    SMALL_FILES,
    WEIGHTS,
    read_config,
    resolve_adapter_base,
    snapshot,
)
from numlens.lm.settings import Files
from numlens.paths import Inputs, Outputs
from numlens.store.digests import WEIGHT_SUFFIXES, checkpoint_digest
from numlens.store.records import write_record


def fetch_model(input: Inputs, output: Outputs, *, origin: Files) -> None:
    """Download the model, and pin the exact files that all of a study's jobs will use."""
    entry = resolve_adapter_base(Model(origin.source, origin.revision))
    if entry.adapter and not origin.adapter:
        origin = replace(Files.at(entry.source, entry.revision, origin.weights), adapter=origin)
    pin = _pinned(origin, "config.json")
    if origin.adapter:
        pin["adapter"] = _pinned(replace(origin.adapter, weights=origin.weights), ADAPTER)
    write_record(output["pin"], pin, "pin")


def _pinned(files: Files, config: str) -> dict[str, Any]:
    source, revision = files.source, files.revision
    if files.local:  # `revision` and `weights` match a loaded model's `ModelId`
        folder = Path(source).expanduser()
        pin = {"source": source, "revision": checkpoint_digest(folder), "local": True}
        weights = checkpoint_digest(folder, WEIGHT_SUFFIXES) if files.weights else None
        return pin | {"content": revision, "weights": weights}
    try:
        commit = _download(source, revision, weights=files.weights, config=config).name
    except (OSError, ValueError) as error:
        raise InputError(f"Could not fetch {source} at revision {revision}: {error}") from error
    return {"source": source, "revision": commit, "local": False}


def _download(source: str, revision: str, *, weights: bool, config: str) -> Path:
    """Return the revision's folder in the cache, with the first format of weights that it has."""
    formats = ADAPTER_WEIGHTS if config == ADAPTER else WEIGHTS
    for wanted in ([pattern, *ADAPTER_WEIGHTS] for pattern in formats) if weights else [[]]:
        folder = Path(snapshot(source, revision, [*SMALL_FILES, *wanted]))
        if not weights or _has_all_shards(folder, formats):
            return folder
    raise InputError(
        "its safetensors or PyTorch weights are not all here. It has none, or the hub could not "
        "be asked."
    )


def _has_all_shards(folder: Path, formats: list[str]) -> bool:
    """Say whether all weight shards are there, by names such as model-00001-of-00004."""
    for pattern in formats:
        if names := [path.name for path in folder.glob(pattern)]:
            parts = re.search(r"-of-(\d+)", names[0])
            return len(names) >= (int(parts[1]) if parts else 1)
    return False


def local_folder(source: str | Path, revision: str | None, *, weights: bool, config: str) -> Path:
    """Return the folder itself, or that of a hub's model once it is fetched."""
    if (folder := Path(source).expanduser()).is_dir():
        return folder
    read_config(str(source), revision or "main", config)  # for its clearer errors
    return _download(str(source), revision or "main", weights=weights, config=config)

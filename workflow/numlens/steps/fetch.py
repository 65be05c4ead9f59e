"""Bring a model's files to this machine, so that model steps can run offline."""

from pathlib import Path
from typing import Any

from huggingface_hub import snapshot_download

from numlens.steps import Inputs, Outputs
from numlens.storage import write_record
from numlens.study.hub import SMALL_FILES, WEIGHTS


def fetch_model(_: Inputs, output: Outputs, *, origin: dict[str, Any]) -> None:
    source, revision = origin["source"], origin["revision"]
    if not origin["local"]:
        try:
            revision = _download(source, revision, weights=origin["weights"])
        except (OSError, ValueError) as error:
            raise ValueError(f"Could not fetch {source} at revision {revision}: {error}") from error
    write_record(output["pin"], {"source": source, "revision": revision, "local": origin["local"]})


def _download(source: str, revision: str, *, weights: bool) -> str:
    def fetch(patterns: list[str], revision: str) -> Path:
        options: dict[str, Any] = {"allow_patterns": patterns, "ignore_patterns": ["*/*"]}
        return Path(snapshot_download(source, revision=revision, **options))

    folder = fetch(SMALL_FILES, revision)
    if weights and not any(list(fetch([p], folder.name).glob(p)) for p in WEIGHTS):
        raise ValueError("it has no safetensors or PyTorch weights.")
    return folder.name

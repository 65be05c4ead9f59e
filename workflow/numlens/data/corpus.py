"""The probing corpus of Heinzerling and Inui (2024), on which Takagi et al. train."""

import hashlib
import json
import urllib.request
from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from numlens.errors import InputError
from numlens.network import bypass_proxy_for_loopback

PARTS = ("train", "dev", "global_dev")
FAME = "popularity_article_length"  # of the entity's article on Wikipedia
CHECKSUMS = Path(__file__).with_name("corpus.sha256")


def file_name(key: str, part: str) -> str:
    """Name the file of a corpus property, such as P569 or P625.lat."""
    return f"numprop_{key}.quantile_9.sample_0.{part}.jsonl"


def download_corpus(url: str, keys: list[str], folder: Path) -> None:
    """Download missing files into `folder`, verifying their pinned checksums."""
    pinned = dict(line.split()[::-1] for line in CHECKSUMS.read_text().splitlines())
    folder.mkdir(parents=True, exist_ok=True)
    for name in (file_name(key, part) for key in keys for part in PARTS):
        path, address = folder / name, f"{url.rstrip('/')}/{name}"
        if path.exists() and hashlib.sha256(path.read_bytes()).hexdigest() == pinned[name]:
            continue
        bypass_proxy_for_loopback(address)
        try:
            with urllib.request.urlopen(address, timeout=60) as response:
                content = response.read()
        except OSError as error:
            raise InputError(
                f"Could not download {address} ({error}). "
                "Set `corpus.location` to a folder that holds the corpus files."
            ) from error
        if hashlib.sha256(content).hexdigest() != pinned[name]:
            raise InputError(f"{address} does not match its checksum. Check `corpus.location`.")
        partial = path.with_suffix(".partial")
        partial.write_bytes(content)
        partial.replace(path)


def read_corpus(folder: Path, keys: Mapping[str, str]) -> pd.DataFrame:
    """Return the facts, each with its part and article_length. `keys` has their properties."""
    rows = []
    for attribute, key in keys.items():
        for part in PARTS:
            path = folder / file_name(key, part)
            try:
                with path.open(encoding="utf-8-sig") as lines:
                    records = [json.loads(line) for line in lines if line.strip()]
                rows += [
                    (
                        r["entity_id"],
                        r["entity_label"],
                        attribute,
                        float(r["value"]),
                        part,
                        r.get(FAME),
                    )
                    for r in records
                ]
            except (OSError, KeyError, TypeError, ValueError) as error:
                raise InputError(
                    f"{path} is not a readable corpus file ({error!r}). Check `corpus.location`."
                ) from error
    return pd.DataFrame(
        rows, columns=["entity_id", "name", "attribute", "value", "part", "article_length"]
    )

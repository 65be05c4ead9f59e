"""Named arrays in one file, with the version of their kind."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from numlens.store.formats import VERSIONS, check_version, reading


def write_arrays(path: Path, arrays: Mapping[str, Any], kind: str) -> None:
    np.savez(path, format=VERSIONS[kind], **arrays)


def read_arrays(path: Path, kind: str) -> dict[str, Any]:
    """Return every array by name, with the version as `format`."""
    with reading(path), np.load(path) as saved:
        return {**saved, "format": check_version(kind, saved["format"].item(), path)}

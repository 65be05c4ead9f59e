"""JSON records, each with the version of its kind."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from numlens.store.formats import VERSIONS, check_version, reading


def write_record(path: Path, record: Mapping[str, Any], kind: str = "record") -> None:
    """Save a record atomically."""
    text = json.dumps({"format": VERSIONS[kind], **record}, indent=2, ensure_ascii=False)
    draft = path.with_name(f".{os.getpid()}.{path.name[-200:]}")
    draft.write_text(text + "\n", encoding="utf-8")
    draft.replace(path)


def read_record(path: Path, kind: str = "record") -> dict[str, Any]:
    with reading(path):
        record = json.loads(path.read_text(encoding="utf-8"))
    check_version(kind, record.pop("format", None), path)
    return record

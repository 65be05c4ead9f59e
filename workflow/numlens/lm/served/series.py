"""Folders of a server's reply series, and the marker of an unfinished one."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from numlens.store.digests import digest

UNFINISHED = "unfinished"  # a file in the folder of a series, until a run of it has succeeded


def server_folder(replies: Path, endpoint: str, name: str) -> Path:
    return replies / digest([endpoint, name])[:16]


def series_folder(replies: Path, pin: Mapping[str, Any]) -> Path:
    """Return the folder of a served model's pin, under a study's `replies`."""
    name = f"revision-{digest([pin['revision']])[:16]}" if pin["stated"] else pin["revision"]
    return server_folder(replies, pin["endpoint"], pin["source"]) / name


def is_finished(folder: Path) -> bool:
    return not (folder / UNFINISHED).exists()

"""Marks on outputs that were made under earlier settings, and are not made again yet."""

from collections.abc import Iterable
from pathlib import Path


def mark(paths: Iterable[Path]) -> None:
    for path in paths:
        _marker(path).touch()


def unmark(paths: Iterable[Path]) -> None:
    for path in paths:
        if is_marked(path):
            _marker(path).unlink(missing_ok=True)


def is_marked(path: Path) -> bool:
    return _marker(path).exists()


def _marker(path: Path) -> Path:
    return path.with_name(f".{path.name}.outdated")

"""Digests of content, so that a job reruns for a real change and never for a touched file."""

import ast
import hashlib
import os
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from numlens.paths import PACKAGE

CHECKPOINT_SUFFIXES = (".json", ".txt", ".model", ".jinja", ".safetensors", ".bin")
WHOLE_FILE_BYTES = 2**24
SAMPLED_BLOCKS = 256


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def folder_digest(folder: Path, pattern: str) -> str:
    return _digest(f"{path.name} {file_digest(path)}" for path in sorted(folder.glob(pattern)))


@cache
def checkpoint_digest(folder: Path) -> str:
    """Identify a local model. Large files are sampled, as this runs at every start."""
    files = sorted(path for path in folder.iterdir() if path.suffix in CHECKPOINT_SUFFIXES)
    return _digest(f"{path.name} {_sampled_digest(path)}" for path in files if path.is_file())


def code_digest(modules: Iterable[str]) -> str:
    """Digest these modules and all that they import from numlens, comments and layout aside."""
    seen: dict[str, str] = {}
    pending = list(modules)
    while pending:
        name = pending.pop()
        if name not in seen:
            seen[name], imported = _parse(name)
            pending += imported
    return _digest(seen[name] for name in sorted(seen) if seen[name])


@cache
def _parse(module: str) -> tuple[str, list[str]]:
    path = PACKAGE.joinpath(*module.split(".")[1:]).with_suffix(".py")
    if not path.is_file():  # a package, or a name inside a module
        return "", []
    tree = ast.parse(path.read_bytes())
    imported = [
        name
        for node in ast.walk(tree)
        if isinstance(node, ast.ImportFrom) and (node.module or "").startswith("numlens")
        for name in (str(node.module), *(f"{node.module}.{alias.name}" for alias in node.names))
    ]
    return ast.dump(tree), imported


def _sampled_digest(path: Path) -> str:
    size = path.stat().st_size
    if size <= WHOLE_FILE_BYTES:
        return file_digest(path)
    digest = hashlib.sha256(str(size).encode())
    with path.open("rb") as file:
        for offset in range(0, size, size // SAMPLED_BLOCKS):
            digest.update(os.pread(file.fileno(), 4096, offset))
    return digest.hexdigest()


def _digest(parts: Iterable[str]) -> str:
    return hashlib.sha256("\n".join(parts).encode()).hexdigest()

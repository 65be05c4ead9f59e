"""Digests of content, so that a job reruns for a real change and never for a touched file."""

import hashlib
import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

CHECKPOINT_SUFFIXES = (".json", ".txt", ".model", ".tiktoken", ".jinja", ".safetensors", ".bin")
WHOLE_FILE_BYTES = 2**24
SAMPLED_BLOCKS = 256
WEIGHT_DIGESTS = Path(".snakemake/weights")


def digest(parts: Iterable[str]) -> str:
    return hashlib.sha256("\n".join(parts).encode()).hexdigest()


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def folder_digest(folder: Path, pattern: str) -> str:
    return digest(f"{path.name} {file_digest(path)}" for path in sorted(folder.glob(pattern)))


def checkpoint_digest(folder: Path, suffixes: Iterable[str] = CHECKPOINT_SUFFIXES) -> str:
    """Name a local model quickly, by its small files and a sample of each large one."""
    return digest(f"{path.name} {_sampled_digest(path)}" for path in _files(folder, suffixes))


def weights_digest(folder: Path, memory: Path = WEIGHT_DIGESTS) -> str:
    """Digest every byte of a model's large files. `memory` spares reading them at every start."""
    digests = []
    for path in _files(folder, CHECKPOINT_SUFFIXES):
        status = path.stat()
        if status.st_size > WHOLE_FILE_BYTES:
            # No program can set the time of the last change of status, as it can the others.
            note = memory / digest(map(str, [path.resolve(), status.st_ino, status.st_ctime_ns]))
            known = note.read_text() if note.exists() else ""
            if len(known) != 64:
                known = file_digest(path)
                with suppress(OSError):
                    memory.mkdir(parents=True, exist_ok=True)
                    note.write_text(known)
            digests.append(known)
    return digest(digests)


def _files(folder: Path, suffixes: Iterable[str]) -> list[Path]:
    return sorted(path for path in folder.iterdir() if path.suffix in suffixes and path.is_file())


def _sampled_digest(path: Path) -> str:
    size = path.stat().st_size
    if size <= WHOLE_FILE_BYTES:
        return file_digest(path)
    sample = hashlib.sha256(str(size).encode())
    with path.open("rb") as file:
        for offset in range(0, size, size // SAMPLED_BLOCKS):
            sample.update(os.pread(file.fileno(), 4096, offset))
    return sample.hexdigest()

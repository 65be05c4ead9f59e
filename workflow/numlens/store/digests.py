"""Content hashes, so that a job reruns for a real change and not for a touched file."""

import hashlib
import os
import time
from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

CHECKPOINT_SUFFIXES = (".json", ".txt", ".model", ".tiktoken", ".jinja", ".safetensors", ".bin")
WEIGHT_SUFFIXES = (".safetensors", ".bin")
WHOLE_FILE_BYTES, SAMPLED_BLOCKS = 2**24, 256
MEMORY, REMEMBERED_BYTES = Path(".snakemake/digests"), 2**20
CLOCK_TICK = 10**7  # nanoseconds, within which two changes of a file may get the same time


def digest(parts: Iterable[str]) -> str:
    return hashlib.sha256("\n".join(parts).encode()).hexdigest()


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def folder_digest(folder: Path, pattern: str) -> str:
    return digest(f"{path.name} {file_digest(path)}" for path in sorted(folder.glob(pattern)))


def content_digest(files: Mapping[str, str]) -> str:
    """Join the digests of some named files into one."""
    return digest(f"{name} {files[name]}" for name in sorted(files))


def output_digests(output: Path) -> dict[str, str]:
    """Return a digest of each visible file in a folder by its name there, or of a file as "."."""
    paths = output.rglob("[!.]*") if output.is_dir() else [output]
    return named_digests(output, filter(Path.is_file, paths))


def named_digests(folder: Path, files: Iterable[Path]) -> dict[str, str]:
    """Hash files in full. A large file's hash is cached until it is touched."""
    files = sorted(files)
    digests = {path: _cached_digest(path) for path in files}
    if unknown := [path for path in files if not digests[path]]:
        with ThreadPoolExecutor(4) as pool:
            digests |= dict(zip(unknown, pool.map(_hash_and_cache, unknown), strict=True))
    return {path.relative_to(folder).as_posix(): digests[path] for path in files}


def _cached_digest(path: Path) -> str:
    if (status := path.stat()).st_size <= REMEMBERED_BYTES:
        return file_digest(path)
    with suppress(OSError):
        known = _cache_path(status).read_text()
        return known if len(known) == 64 else ""
    return ""


def _hash_and_cache(path: Path) -> str:
    status, now = path.stat(), time.time_ns()
    known = file_digest(path)
    if abs(now - status.st_ctime_ns) > CLOCK_TICK:
        with suppress(OSError):
            MEMORY.mkdir(parents=True, exist_ok=True)
            _cache_path(status).write_text(known)
    return known


def _cache_path(status: os.stat_result) -> Path:
    """Return a file's hash cache path, keyed on ctime, which no program can set."""
    return MEMORY / f"{status.st_ino}-{status.st_size}-{status.st_ctime_ns}"


def checkpoint_digest(folder: Path, suffixes: Iterable[str] = CHECKPOINT_SUFFIXES) -> str:
    """Fingerprint a local model quickly, by its small files and a sample of each large one.

    Stored probes and states identify their model by this, so it must not change.
    """
    files = sorted(path for path in folder.iterdir() if path.suffix in suffixes and path.is_file())
    return digest(f"{path.name} {_sampled_digest(path)}" for path in files)


def _sampled_digest(path: Path) -> str:
    size = path.stat().st_size
    if size <= WHOLE_FILE_BYTES:
        return file_digest(path)
    sample = hashlib.sha256(str(size).encode())
    with path.open("rb") as file:
        for offset in range(0, size, size // SAMPLED_BLOCKS):
            sample.update(os.pread(file.fileno(), 4096, offset))
    return sample.hexdigest()

"""Run locks of a study. A job may publish its outputs only while its run holds a lock.

The next run removes a killed run's lock, and that ends any job which outlived it.
"""

import fcntl
import json
import os
import socket
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

RUN = "NUMLENS_RUN"  # the path of the lock, for the run's jobs


def lock_lost() -> bool:
    """Say whether this process works for a run that has lost its lock."""
    return RUN in os.environ and not Path(os.environ[RUN]).exists()


def release_lock() -> None:
    """Give up this run's lock, which ends its jobs."""
    if RUN in os.environ:
        Path(os.environ[RUN]).unlink(missing_ok=True)


def config_of_the_run() -> dict[str, Any] | None:
    """Return the config that this job's run began with. Its file may have been edited since."""
    return json.loads(Path(os.environ[RUN]).read_bytes())["config"] if RUN in os.environ else None


def other_runs_active(results: Path) -> bool:
    """Say whether a run is active on any sibling study."""
    studies = (folder.parent for folder in results.parent.glob("*/.runs"))
    return any(any(Locks(study).others()) for study in studies if study != results)


class Locks:
    """One file for each run, named after its host, with its config and the paths it uses."""

    def __init__(self, results: Path) -> None:
        self._folder = results.absolute() / ".runs"
        self._lock = self._folder / f"{socket.gethostname()}.{uuid.uuid4().hex}"

    def others(self) -> Iterator[tuple[str, dict[str, list[str]]]]:
        """Yield the host and the paths of each other run that may be alive."""
        for lock in self._all():
            with suppress(FileNotFoundError):
                if _is_alive(lock) is not False:
                    held = json.loads(lock.read_bytes())
                    yield lock.stem, {role: held.get(role, []) for role in ("input", "output")}

    @contextmanager
    def holding(self, paths: Mapping[str, list[str]], config: Mapping[str, Any]) -> Iterator[None]:
        self._remove(alive=[False])
        self._folder.mkdir(parents=True, exist_ok=True)
        draft = self._lock.with_name(f".{self._lock.name}")
        try:
            with draft.open("w") as file:
                with suppress(OSError):  # without flock, others cannot tell if it is alive
                    fcntl.flock(file, fcntl.LOCK_EX)
                print(json.dumps({**paths, "config": config}), file=file, flush=True)
                os.environ[RUN] = str(draft.rename(self._lock))
                yield
        finally:
            draft.unlink(missing_ok=True)
            self._lock.unlink(missing_ok=True)

    def unlock(self) -> None:
        """Remove the study's locks, but for those of runs that are known to be alive."""
        self._remove(alive=[False, None])

    def _remove(self, *, alive: list[bool | None]) -> None:
        for lock in self._all():
            with suppress(FileNotFoundError):
                if _is_alive(lock) in alive:
                    lock.unlink()

    def _all(self) -> list[Path]:
        return [lock for lock in self._folder.glob("[!.]*") if lock != self._lock]


def _is_alive(lock: Path) -> bool | None:
    """Say whether a lock's run is alive, or None where that cannot be told.

    Network file systems may not pass locks between hosts.
    """
    if lock.stem != socket.gethostname():
        return None
    with lock.open() as file:
        try:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
        except OSError:
            return None
    return False

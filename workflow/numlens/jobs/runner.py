"""Run one job in this process.

The function takes its rule's `input` and `output`, as paths by name, and its settings as keywords.
"""

import importlib
import json
import logging
import os
import shutil
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any, get_args, get_type_hints

import msgspec

from numlens.errors import InputError, disk_fault
from numlens.jobs.logs import CAUSE, start_log
from numlens.jobs.ownership import disowned
from numlens.paths import PROGRESS, Outputs

logger = logging.getLogger("numlens")


def main(name: str, job_json: str, settings_json: str, log: str) -> int:
    """Run the job of this dotted name, publish its outputs, and return an exit status."""
    job = json.loads(job_json)
    finals = {key: Path(path) for key, path in job["output"].items()}
    # Outputs get their names only once all are whole, so a killed job leaves no result.
    partials = {
        key: p.with_name(f".partial-{os.getpid():08}.{p.name}") for key, p in finals.items()
    }
    # When another job fails, Snakemake removes empty folders, and hours of work could not be saved.
    holders = {key: path.with_name(f"{path.name}.hold") for key, path in partials.items()}
    if disowned():
        return 1
    os.environ["USE_HUB_KERNELS"] = "0"  # no job fetches code, whatever its architecture
    over = threading.Event()
    threading.Thread(target=_end_when_disowned, args=[over], daemon=True).start()
    try:
        start_log(log)
        os.environ[PROGRESS] = f"{log}.progress"
        for key, path in finals.items():
            for ending in ("", ".hold"):  # left by killed jobs
                _remove(*path.parent.glob(f".partial-{'?' * 8}.{path.name}{ending}"))
            path.parent.mkdir(parents=True, exist_ok=True)
            holders[key].touch()
        call(name, job["input"], partials, json.loads(settings_json) | job["untracked"])
        for key, path in finals.items():
            if disowned():
                return 1
            _remove(path)
            partials[key].rename(path)
    except KeyboardInterrupt:
        return 130
    except Exception as error:
        _clear(*partials.values())  # first, as a full disk would not take the message
        cause = disk_fault(error, ", ".join(map(str, finals.values())))
        # A cause that is worded for the user has its traceback in the log alone.
        cause = str(error) if isinstance(error, InputError) else cause
        logger.log(logging.DEBUG if cause else logging.ERROR, "%s failed", name, exc_info=True)
        if cause:
            logger.error("\n%s%s\n", CAUSE, cause)
        return 1
    finally:
        over.set()
        _clear(*partials.values(), *holders.values(), Path(f"{log}.progress"))
    return 0


def call(name: str, input: dict[str, Any], output: Outputs, settings: dict[str, Any]) -> None:
    """Call a job with its settings, from JSON, as the types that it annotates them with."""
    inputs = {
        key: Path(value) if isinstance(value, str) else list(map(Path, value))
        for key, value in input.items()
    }
    module, _, function_name = name.rpartition(".")
    function = getattr(importlib.import_module(module), function_name)
    typed = {
        key: msgspec.convert(settings[key], hint)
        for key, hint in get_type_hints(function).items()
        if key in settings and _holds_settings(hint)
    }
    function(inputs, output, **settings | typed)


def _holds_settings(hint: object) -> bool:
    return isinstance(hint, msgspec.StructMeta) or any(map(_holds_settings, get_args(hint)))


def _end_when_disowned(over: threading.Event) -> None:
    while not over.wait(0.5):
        if disowned():
            os._exit(1)


def _clear(*paths: Path) -> None:
    with suppress(OSError):  # a read-only folder refuses even this
        _remove(*paths)


def _remove(*paths: Path) -> None:
    for path in paths:
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)

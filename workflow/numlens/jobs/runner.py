"""Run one job in this process.

The function takes its rule's `input` and `output`, as paths by name, and its settings as keywords.
"""

import importlib
import logging
import os
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any, get_args, get_type_hints

import msgspec

from numlens.errors import InputError, disk_fault
from numlens.jobs.description import Job
from numlens.jobs.fingerprints import is_unchanged
from numlens.jobs.launch import recipe
from numlens.jobs.logs import CAUSE, start_log
from numlens.jobs.ownership import lock_lost
from numlens.paths import PROGRESS, Outputs, remove
from numlens.store.digests import content_digest, file_digest, output_digests
from numlens.store.output_records import OutputRecord, relative, write_output_record

logger = logging.getLogger("numlens")

CHANGED = "{} has changed since this run began. Run the same command again."


def main(log: str) -> int:
    """Run the job that has this log, publish its outputs, and return an exit status."""
    job = Job.load(log)
    finals = {key: Path(path) for key, path in job.output.items()}
    # Outputs are renamed only once all are complete, so a killed job leaves no result.
    partials = {
        key: p.with_name(f".partial-{os.getpid():08}.{p.name}") for key, p in finals.items()
    }
    # When another job fails, Snakemake removes empty folders, and hours of work could not be saved.
    placeholders = {key: path.with_name(f"{path.name}.hold") for key, path in partials.items()}
    os.environ["USE_HUB_KERNELS"] = "0"  # no job fetches code, whatever its architecture
    finished = threading.Event()
    threading.Thread(target=_exit_when_lock_lost, args=[finished], daemon=True).start()
    try:
        start_log(log)
        os.environ[PROGRESS] = f"{log}.progress"
        for key, path in finals.items():
            for ending in ("", ".hold"):  # left by killed jobs
                remove(*path.parent.glob(f".partial-{'?' * 8}.{path.name}{ending}"))
            path.parent.mkdir(parents=True, exist_ok=True)
            placeholders[key].touch()
        records = _compute(job, partials)
        for key, path in finals.items():
            if lock_lost():
                return 1
            remove(path)  # first, so that the new record never describes an old output
            write_output_record(Path(job.study), path, records[key])
            partials[key].rename(path)
    except KeyboardInterrupt:
        return 130
    except Exception as error:
        _clear(*partials.values())  # first, as a full disk would not take the message
        cause = disk_fault(error, ", ".join(map(str, finals.values())))
        # With a user-facing message, the traceback goes only to the log.
        cause = str(error) if isinstance(error, InputError) else cause
        level = logging.DEBUG if cause else logging.ERROR
        logger.log(level, "%s failed", job.function, exc_info=True)
        if cause:
            logger.error("\n%s%s\n", CAUSE, cause)
        return 1
    finally:
        finished.set()
        _clear(*partials.values(), *placeholders.values(), Path(f"{log}.progress"))
    return 0


def _compute(job: Job, outputs: Outputs) -> dict[str, OutputRecord]:
    """Write the job's outputs to these paths, and return the record of each."""
    if not is_unchanged(job.code):
        raise InputError(CHANGED.format("The code of numlens"))
    inputs = {
        relative(path, Path(job.study)): content_digest(output_digests(Path(path)))
        for path in job.input_paths
    }
    call(job.function, job.input, outputs, job.settings | job.untracked)
    for path, at_the_start in job.reads.items():
        if not Path(path).is_file() or file_digest(Path(path)) != at_the_start:
            raise InputError(CHANGED.format(path))
    return {
        key: OutputRecord(recipe(job), inputs, output_digests(path))
        for key, path in outputs.items()
    }


def call(name: str, input: dict[str, Any], output: Outputs, settings: dict[str, Any]) -> None:
    """Call a job's function, converting its JSON settings to their annotated types."""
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


def _exit_when_lock_lost(finished: threading.Event) -> None:
    while not finished.wait(0.5):
        if lock_lost():
            os._exit(1)


def _clear(*paths: Path) -> None:
    with suppress(OSError):  # a read-only folder refuses even this
        remove(*paths)

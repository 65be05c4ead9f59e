"""The version of each kind of stored file."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from zipfile import BadZipFile

from numlens.errors import InputError

# What this release writes. It reads every version from 1 up to that.
VERSIONS = {
    "crawl": 2,  # a response. A crawl of 1 did not ask for items' classes, or for subgroups
    "pin": 2,  # a model's source and revision. 2 may have an adapter's too
    "record": 1,  # provenance, and the crawl's summary
    "output": 1,  # an output's record, and the last run's
    "served": 1,  # a request to a server, with its reply
    "table": 1,  # facts and measures, and the CSV files made from them
    "prompts": 2,  # in 1, a prompt for an answer ended in a space
    "answers": 2,  # 1 holds the answers to those
    "activations": 1,
    "probes": 3,  # 2 names their model and question, and 3 their kind and position
    "directions": 1,
    "editor": 2,  # 1 is a trained edit at one layer, and 2 a shift of a name at all
    "edits": 1,  # the trials planned for a model's job
    "detector": 2,  # 1 reads the states before an answer, and 2 asks again
    "replies": 2,  # the reply cache, whose folder is named after it. No other release's is read
}


def check_version(kind: str, version: object, path: Path) -> int:
    """Return the format version, or raise if this release cannot read it."""
    if not isinstance(version, int) or not 1 <= version <= VERSIONS[kind]:
        raise InputError(
            f"{path} has format {version}, and this numlens reads formats up to {VERSIONS[kind]}. "
            "Upgrade numlens, or delete the file to have it made again."
        )
    return version


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turn decoding errors into an InputError that names the file or folder to delete."""
    try:
        yield
    except (ValueError, EOFError, BadZipFile) as error:
        if isinstance(error, InputError):
            raise
        in_folder = (path.parent / ".snakemake_timestamp").exists()
        raise InputError(
            f"{path} is damaged or cut short ({error}). Restore it, or delete "
            f"{path.parent if in_folder else 'it'} and run again."
        ) from error

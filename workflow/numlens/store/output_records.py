"""Content-hash records, which alone decide whether an output is up to date.

A record holds digests of the code, the settings and the inputs that an output was made from, and of
its own files. Paths are relative to the study, so file times and the folder's name cannot matter.
"""

import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from numlens.errors import InputError
from numlens.settings import plain
from numlens.store.digests import content_digest, file_digest, output_digests
from numlens.store.records import read_record, write_record

# In a study's folder. The second holds the last run's config, and the recipes that it asks for.
RECORDS, LAST_RUN = "records", "last-run.json"


class Recipe(NamedTuple):
    """Digests of a job's code and settings, without its inputs."""

    code: str
    settings: str


class OutputRecord(msgspec.Struct, frozen=True):
    recipe: Recipe
    inputs: dict[str, str]  # each one's `content_digest`
    files: dict[str, str]  # as `output_digests` gives them


def relative(path: Path | str, study: Path) -> str:
    return Path(os.path.relpath(path, study)).as_posix()


def write_output_record(study: Path, output: Path, record: OutputRecord) -> None:
    path = _record_path(study, output)
    path.parent.mkdir(parents=True, exist_ok=True)
    write_record(path, plain(record), "output")


def recorded_outputs(study: Path) -> Iterator[Path]:
    for path in (study / RECORDS).rglob("[!.]*.json"):
        yield study / path.relative_to(study / RECORDS).with_suffix("")


def read_last_run(study: Path) -> dict[str, Any] | None:
    """Return its `config` and `recipes`, or None for a study from before there were records."""
    return read_record(study / LAST_RUN, "output") if (study / LAST_RUN).is_file() else None


def write_last_run(
    study: Path, config: Mapping[str, Any], recipes: Mapping[Path, Recipe | None]
) -> None:
    """Save the config and each output's recipe, None for one that it cannot make."""
    own = {relative(path, study): recipe for path, recipe in recipes.items()}
    study.mkdir(parents=True, exist_ok=True)
    write_record(study / LAST_RUN, {"config": config, "recipes": own}, "output")


class Records:
    """A cached reader of studies' output records. Make a new one to see later changes.

    An output is checked against its recipe in `recipes`, or else that of its study's last run.
    """

    def __init__(self, recipes: Mapping[Path, Recipe | None] | None = None) -> None:
        self._recipes = {_abspath(path): recipe for path, recipe in (recipes or {}).items()}
        self._last_run = cache(read_last_run)
        self._record = cache(self._read)
        self._is_current = cache(self._judge)

    def of(self, output: Path | str) -> OutputRecord | None:
        return self._record(_abspath(output))

    def is_current(self, output: Path | str) -> bool:
        """Say whether an output and everything upstream match the study's settings.

        Only records are read, so deleting large inputs outdates nothing.
        """
        return self._is_current(_abspath(output))

    def changed_inputs(self, record: OutputRecord, study: Path) -> list[str]:
        """Return the inputs whose content has changed since the record.

        A sweep's child that was copied alone has no parent's records to compare with.
        """
        inputs = {_abspath(study / name): was for name, was in record.inputs.items()}
        return [
            os.path.relpath(path)
            for path, was in inputs.items()
            if self._study_of(path) and self._digest(path) != was
        ]

    def damaged_files(self, output: Path) -> list[Path]:
        """Return an output's files that differ from their recorded digests."""
        if not (output.exists() and (record := self.of(output))):
            return []
        now = output_digests(output)
        return [output / name for name, was in record.files.items() if now.get(name) != was]

    def require_intact(self, output: Path, file: Path) -> None:
        """Raise if `file`, the output or a file in it, differs from its recorded digest."""
        record = self.of(output)
        if record and record.files.get(relative(file, output)) != file_digest(file):
            raise InputError(damage_report({output: [file]}))

    def _digest(self, output: Path) -> str | None:
        record = self.of(output)
        return content_digest(record.files) if record else None

    def _study_of(self, output: Path) -> Path | None:
        return next((folder for folder in output.parents if self._last_run(folder)), None)

    def _read(self, output: Path) -> OutputRecord | None:
        if study := self._study_of(output):
            with suppress(OSError, InputError, msgspec.ValidationError):  # corrupt means absent
                saved = read_record(_record_path(study, output), "output")
                return msgspec.convert(saved, OutputRecord)
        return None

    def _judge(self, output: Path) -> bool:
        if not (study := self._study_of(output)):
            # Formats 1 to 3 have no records. The third marked what a run had yet to replace.
            return not output.with_name(f".{output.name}.outdated").exists()
        if not (record := self.of(output)):
            return False
        asked = (self._last_run(study) or {})["recipes"].get(relative(output, study), record.recipe)
        asked = self._recipes.get(output, asked and Recipe(*asked))
        return (
            asked == record.recipe
            and not self.changed_inputs(record, study)
            and all(self.is_current(study / name) for name in record.inputs)
        )


def damage_report(damaged: Mapping[Path, list[Path]]) -> str:
    """Return the error message for `damaged_files`."""
    return "\n".join(
        f"{files[0]} is damaged or was edited: it is not as its job wrote it. Restore it, or "
        f"delete {'it' if files == [output] else output} and run again."
        for output, files in damaged.items()
    )


def _record_path(study: Path, output: Path) -> Path:
    return study / RECORDS / f"{relative(output, study)}.json"


def _abspath(path: Path | str) -> Path:
    """Make a path absolute. Symlinks stay, as part of a study may lie on another disk."""
    return Path(os.path.abspath(path))  # noqa: PTH100

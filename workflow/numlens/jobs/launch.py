"""How a rule calls a job, and which changes make it run again."""

import json
import re
import shlex
import sys
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from numlens.jobs.description import Job
from numlens.jobs.fingerprints import code_of
from numlens.paths import INSTALLED, PACKAGE
from numlens.settings import plain
from numlens.store.digests import digest, file_digest
from numlens.store.output_records import Recipe, relative
from numlens.tables import declared_at

# The `shell` of every rule.
RUN = "{params.python} -m numlens.jobs {log:q}"
USERS_PATH = '"${PYTHONPATH:+:$PYTHONPATH}"'  # on which their functions are found
AFTER = "after"  # the name of a rule's inputs that only put jobs in order


@dataclass(frozen=True)
class Call:
    """A rule's call of its function. Each setting is a value, or a function of the wildcards."""

    function: str
    study: str
    settings: Mapping[str, object] = field(repr=False)
    untracked: Mapping[str, object] = field(repr=False)
    uses: Callable[[Any], list[str]] = field(repr=False)
    reads: Callable[[], dict[str, str]] = field(repr=False)

    def modules(self, wildcards: Any) -> list[str]:
        return [self.function.rpartition(".")[0], *self.uses(wildcards)]

    def values(self, wildcards: Any) -> dict[str, Any]:
        return _values(self.settings, wildcards)

    def tracked(self, job: Any) -> Job:
        """Describe one of Snakemake's jobs, by all that can change its result."""
        after = job.input.get(AFTER, ())
        tables = (Path(path) for path in job.input if path.endswith(".csv") and path not in after)
        declarations = (declared_at(path).module for path in tables)
        return Job(
            function=self.function,
            study=self.study,
            input={key: _paths(files) for key, files in job.input.items() if key != AFTER},
            output={key: str(path) for key, path in job.output.items()},
            settings=self.values(job.wildcards),
            reads=self.reads(),
            code=code_of([*self.modules(job.wildcards), *filter(None, declarations)]),
        )

    def whole(self, job: Any) -> Job:
        """As `tracked`, with the settings that change no result."""
        return replace(self.tracked(job), untracked=_values(self.untracked, job.wildcards))


@dataclass(frozen=True)
class Launcher:
    study: str  # its folder
    in_conda: bool

    def job(
        self,
        name: str,
        *,
        uses: Callable[[Any], list[str]] = lambda _: [],
        reads: Callable[[], Iterable[Path]] = list,
        untracked: Mapping[str, object] | None = None,
        **settings: object,
    ) -> dict[str, object]:
        """Return the `params` of a rule that calls a function in `numlens` or its experiments.

        Args:
            name: The function's, from its experiment's folder or else from `numlens`.
            uses: Gives the modules that it imports by name.
            reads: Gives the user's files that it opens.
            untracked: Settings that are no reason to run it again.
            settings: Its keywords, each a value or a function of the wildcards.
        """
        is_experiment = (PACKAGE / "experiments" / name.partition(".")[0] / "spec.py").exists()
        name = ("numlens.experiments." if is_experiment else "numlens.") + name
        python = "python" if self.in_conda else shlex.quote(sys.executable)
        path = "" if INSTALLED else f"PYTHONPATH={shlex.quote(str(PACKAGE.parent))}{USERS_PATH} "
        digests = cache(lambda: {str(path): _digest_if_there(path) for path in reads()})
        return {
            "python": lambda _: path + python,
            "call": Call(name, self.study, settings, untracked or {}, uses, digests),
        }


def call_of(rule: Any) -> Call | None:
    """Return None for a rule that calls no job of numlens."""
    return rule.params.get("call")


def default_log(rule: Any) -> str:
    """Return the pattern of a rule's log: its name, and its wildcards as its output has them."""
    wildcards = re.findall(r"\{(\w+)", rule.output[0]) if rule.output else ()
    name = rule.name.rpartition("__")[2]  # less the prefix of a sweep's study
    return "/".join(["<logs>", name, *(f"{{{wildcard}}}" for wildcard in wildcards)]) + ".log"


def recipe(job: Job) -> Recipe:
    inputs = [relative(path, Path(job.study)) for path in job.input_paths]
    what = job.function, job.settings, list(job.reads.values()), list(job.input), inputs
    return Recipe(job.code.meaning, digest([json.dumps(what)]))


def _digest_if_there(path: Path) -> str:
    return file_digest(path) if path.is_file() else ""


def _paths(files: Any) -> str | list[str]:
    return str(files) if isinstance(files, str) else list(map(str, files))


def _values(settings: Mapping[str, object], wildcards: Any) -> dict[str, Any]:
    return plain(
        {k: value(wildcards) if callable(value) else value for k, value in settings.items()}
    )

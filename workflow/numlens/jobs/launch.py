"""How a rule calls a job, and which changes make it run again."""

import shlex
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import msgspec

from numlens.jobs.fingerprints import code_digest
from numlens.paths import INSTALLED, PACKAGE

# The `shell` of every rule.
RUN = "{params.launch} {params.settings:q} {log:q}"


@dataclass(frozen=True)
class Launcher:
    in_conda: bool

    def job(
        self,
        name: str,
        *,
        uses: Callable[[Any], list[str]] = lambda _: [],
        untracked: Mapping[str, object] | None = None,
        **settings: object,
    ) -> dict[str, Callable[..., str]]:
        """Return the `params` of a rule that calls a function in `numlens` or its experiments.

        The job reruns when its `settings` change, each a value or a function of the wildcards.
        It also reruns when its code changes, or that of the modules that it `uses` by name.
        """
        is_experiment = (PACKAGE / "experiments" / name.partition(".")[0] / "spec.py").exists()
        name = ("numlens.experiments." if is_experiment else "numlens.") + name

        # Snakemake tracks no parameter that takes `input` or `output`, so paths are free to move.
        def launch(wildcards: Any, input: Any, output: Any) -> str:
            job = {
                "input": {key: _paths(value) for key, value in input.items()},
                "output": {key: str(path) for key, path in output.items()},
                "untracked": _values(untracked or {}, wildcards),
            }
            python = "python" if self.in_conda else sys.executable
            path = "" if INSTALLED else f"PYTHONPATH={shlex.quote(str(PACKAGE.parent))} "
            return path + shlex.join([python, "-m", "numlens.jobs", name, _json(job)])

        return {
            "launch": launch,
            "settings": lambda wildcards: _json(_values(settings, wildcards)),
            "code": lambda wildcards: code_digest([name.rpartition(".")[0], *uses(wildcards)]),
        }


def called(launch: str) -> tuple[str, dict[str, Any]]:
    """Return the function that a rule's command calls, and its files and untracked settings."""
    *_, name, description = shlex.split(launch)
    return name, msgspec.json.decode(description)


def _paths(files: Any) -> str | list[str]:
    return str(files) if isinstance(files, str) else list(map(str, files))


def _values(settings: Mapping[str, object], wildcards: Any) -> dict[str, object]:
    return {key: value(wildcards) if callable(value) else value for key, value in settings.items()}


def _json(value: object) -> str:
    return msgspec.json.encode(value).decode()

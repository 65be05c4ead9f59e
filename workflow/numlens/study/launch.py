"""How a rule calls a step, and which changes make it run again."""

import json
import shlex
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from numlens.paths import INSTALLED, PACKAGE
from numlens.study.fingerprints import code_digest


@dataclass(frozen=True)
class Launcher:
    in_conda: bool

    def step(
        self,
        name: str,
        *,
        version: int | None = None,
        uses: Callable[[Any], list[str]] = lambda _: [],
        untracked: Mapping[str, Any] | None = None,
        **settings: Any,
    ) -> dict[str, Any]:
        """Return the `params` of a rule that calls `numlens.steps.<name>`.

        The job reruns when its `settings` change, each a value or a function of the wildcards.
        It also reruns when its code, or that of the modules it `uses`, changes. A step that runs
        a model, or feeds one, has a `version` instead, to raise when its results would change.
        """
        module = "numlens.steps." + name.rpartition(".")[0]

        # Snakemake tracks no parameter that takes `input` or `output`, so paths are free to move.
        def launch(wildcards: Any, input: Any, output: Any) -> str:
            files = {key: _paths(value) for key, value in input.items()}
            job = {
                "input": files,
                "output": {key: str(path) for key, path in output.items()},
                "untracked": _values(untracked or {}, wildcards),
            }
            python = "python" if self.in_conda else sys.executable
            path = "" if INSTALLED else f"PYTHONPATH={shlex.quote(str(PACKAGE.parent))} "
            return path + shlex.join([python, "-m", "numlens.steps", name, _json(job)])

        return {
            "launch": launch,
            "settings": lambda wildcards: _json(_values(settings, wildcards)),
            "code": lambda wildcards: version or code_digest([module, *uses(wildcards)]),
        }


def _paths(files: Any) -> str | list[str]:
    return str(files) if isinstance(files, str) else list(map(str, files))


def _values(settings: Mapping[str, Any], wildcards: Any) -> dict[str, Any]:
    return {key: value(wildcards) if callable(value) else value for key, value in settings.items()}


def _json(value: Any) -> str:
    return json.dumps(value, separators=(",", ":"))

"""`numlens run`, and how the other commands start the workflow."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path

from numlens.paths import ROOT


def exec_snakemake(arguments: list[str], configfiles: Sequence[Path] = ()) -> int:
    """Exec Snakemake, so that signals and the exit status are its own."""
    sys.stdout.flush()
    os.execve(sys.executable, snakemake_command(arguments, configfiles), environment())


def run_snakemake(arguments: list[str], configfiles: Sequence[Path] = ()) -> int:
    """Run Snakemake in this process, which owns its locks and signals. Return its status."""
    from snakemake.cli import main

    os.environ.update(environment())
    try:
        main(snakemake_command(arguments, configfiles)[3:])
    except SystemExit as ending:
        return ending.code if isinstance(ending.code, int) else int(bool(ending.code))
    return 0


def snakemake_command(arguments: list[str], configfiles: Sequence[Path]) -> list[str]:
    """Put the user's arguments last, where their --cores wins and their `--` hides no option."""
    require_writable()
    options = ["--logger", "numlens", "--cores", "all", "--rerun-incomplete"]
    options += ["--configfile", *map(str, configfiles)] if configfiles else []
    # This takes one value, and so keeps a target from being read as another config.
    options += ["--snakefile", str(ROOT / "Snakefile")]
    return [sys.executable, "-m", "snakemake", *options, *arguments]


def require_writable() -> None:
    if not os.access(Path(), os.W_OK):  # Snakemake would end in a traceback
        sys.exit(f"{Path.cwd()} is read-only. Run in a folder that you can write to.")


def environment() -> dict[str, str]:
    """Return the environment with this Python's programs first on PATH, as if activated."""
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", os.defpath)])
    return os.environ | {"PATH": path}

"""Where the workflow's own files are, in a clone or a wheel, and how a job is given its own."""

import re
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

PACKAGE = Path(__file__).resolve().parent
INSTALLED = (PACKAGE / "bundle" / "Snakefile").exists()
ROOT = PACKAGE / "bundle" if INSTALLED else PACKAGE.parents[1]

SAMPLE = ROOT / "data" / "sample.csv"
SAMPLE_PROMPTS = ROOT / "data" / "prompts.csv"
ORDINARY_TEXT = ROOT / "data" / "ordinary.txt"
DEFAULTS = ROOT / "config" / "config.yaml"
SWEEP = "sweep"  # in a study's folder, that of its children
REPLIES = "replies"  # and that of every reply that a server has given it
PROGRESS = "NUMLENS_PROGRESS"  # names the file in which a job says what share of it is done
OUTSIDE = ("/", "~", "../")  # how a path outside the working folder begins
# Words for a model can begin so too, as in "/no_think You are". They have a slot, or such a key.
PROMPT_SLOT, PROMPT_KEYS = re.compile(r"\{(entity|first|number)\}"), ("system", "request")

# A rule's `input` and `output`, by name.
Inputs = dict[str, Any]  # a Path, or a list of them
Outputs = dict[str, Path]


def without_private_folders(value: Any) -> Any:
    """Cut each path that leads outside the working folder to its base name, at any depth.

    What is sent to others must not show how its author's disk is laid out.
    """
    if isinstance(value, Mapping):
        return {
            without_private_folders(key): (
                item
                if str(key).rpartition(".")[2] in PROMPT_KEYS
                else without_private_folders(item)
            )
            for key, item in value.items()
        }
    if isinstance(value, list | tuple):
        return [without_private_folders(item) for item in value]
    if isinstance(value, str) and value.startswith(OUTSIDE) and not PROMPT_SLOT.search(value):
        return Path(value).name
    return value


def remove(*paths: Path) -> None:
    """Delete these files and folders, where they exist."""
    for path in paths:
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)

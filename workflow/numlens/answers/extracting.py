"""Custom answer extractors: json:PATH, regex:PATTERN or MODULE:FUNCTION."""

import json
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from importlib.machinery import PathFinder
from pathlib import Path

from numlens.errors import InputError

Extract = Callable[[str], object]  # from a reply to its answer, as a number or a text, or None


def module_file(how: str) -> tuple[Path, Path] | None:
    """Check `how`. Return the file of its function, and the folder that this is imported from."""
    kind, _, argument = how.partition(":")
    if kind in ("json", "regex") and argument:
        extractor(how)
        return None
    if not re.fullmatch(r"\w+(\.\w+)*:\w+", how):
        raise InputError(f"{how!r} is none of json:PATH, regex:PATTERN and MODULE:FUNCTION.")
    places, spec = [str(Path.cwd()), *sys.path], None
    for name in kind.split("."):
        spec = PathFinder.find_spec(name, places) if places else None
        places = list(spec.submodule_search_locations or ()) if spec else []
    if not (spec and spec.origin):
        raise InputError(f"there is no module {kind} in this folder, or on Python's path.")
    return Path(spec.origin), Path(spec.origin).parents[kind.count(".") + bool(places)]


def extractor(how: str, root: str | None = None) -> Extract:
    kind, _, argument = how.partition(":")
    if kind == "json":
        return lambda reply: _at_path(reply, re.findall(r"[^.\[\]$]+", argument))
    try:
        if kind == "regex":
            pattern = re.compile(argument, re.M)
            return lambda reply: _last_match(reply, pattern)
        sys.path.insert(0, root or str(Path.cwd()))
        return getattr(import_module(kind), argument)
    except Exception as error:  # a user's module may raise anything
        raise InputError(f"{how} cannot be used: {type(error).__name__}: {error}") from error


def _last_match(reply: str, pattern: re.Pattern[str]) -> str | None:
    matches = list(pattern.finditer(reply))
    return matches[-1][matches[-1].lastindex or 0] if matches else None


def _at_path(reply: str, keys: list[str]) -> object:
    """Look the keys up in the reply's last piece of JSON that has them."""
    found, end = None, 0
    for start in re.finditer(r"[{\[]", reply):
        with suppress(ValueError, LookupError, TypeError, RecursionError):
            if start.start() >= end:
                value, end = json.JSONDecoder().raw_decode(reply, start.start())
                for key in keys:
                    value = value[int(key) if isinstance(value, list) else key]
                found = value
    return found

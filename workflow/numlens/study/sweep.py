"""A sweep's child studies, each of which differs from its parent in one setting."""

import copy
import json
import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from numlens.errors import InputError
from numlens.paths import without_private_folders
from numlens.settings import suggest
from numlens.store.digests import digest

FIXED = ("study", "sweep")


class Variant(NamedTuple):
    factor: str  # the setting's dotted path
    name: str  # such as seed=1
    folder: str  # such as seed-1
    settings: dict[str, Any]


def variants(settings: Mapping[str, Any]) -> Iterator[Variant]:
    """Yield a child for each swept value, but for those that the study has itself."""
    for factor, values in settings["sweep"].items():
        *path, key = _path(factor, settings)
        for value in values:
            child: dict[str, Any] = copy.deepcopy(dict(settings)) | {"sweep": {}}
            parent = child
            for step in path:
                parent = parent[step]
            parent[key] = _merged(parent.get(key), value)
            if child != {**settings, "sweep": {}}:
                name = f"{factor}={_spelled(without_private_folders({factor: value})[factor])}"
                if (whole := f"{factor}={_spelled(value)}") != name:  # two paths may end alike
                    name += f" ({digest([whole])[:6]})"
                folder = re.sub(r"[^\w.]+", "-", name, flags=re.A).strip("-")
                if folder != name.replace("=", "-") or len(folder) > 60:  # so that no two meet
                    folder = f"{folder[:50]}-{digest([name])[:8]}"
                yield Variant(factor, name, folder, child)


def _spelled(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value)


def _path(factor: str, settings: Any) -> list[str]:
    """Split a setting's dotted path into keys, which may hold dots too, as qwen2.5-3b does."""
    path, rest = list[str](), factor
    while rest:
        keys = (
            [key for key in settings if key not in FIXED] if isinstance(settings, Mapping) else []
        )
        fitting = [key for key in keys if f"{rest}.".startswith(f"{key}.")]
        if not fitting and path in (["figures", "style"], ["data", "columns"]):  # they take any key
            return [*path, rest]
        if not fitting:
            hint = suggest(rest.partition(".")[0], keys) if keys else ""
            raise InputError(f"`sweep`: `{factor}` is no setting that can be swept. {hint}")
        path.append(max(fitting, key=len))
        settings, rest = settings[path[-1]], rest[len(path[-1]) + 1 :]
    return path


def _merged(old: Any, new: Any) -> Any:
    if isinstance(old, Mapping) and isinstance(new, Mapping):
        return {**old, **{key: _merged(old.get(key), value) for key, value in new.items()}}
    return new

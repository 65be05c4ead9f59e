"""Packages whose exports load on first use, so that their light modules can be had alone."""

from collections.abc import Callable
from importlib import import_module
from typing import Any


def exports(package: str, **homes: str) -> Callable[[str], Any]:
    """Return the package's `__getattr__`. `homes` gives the module that defines each name.

    That lies in the package or, with a leading dot, beside it.
    """

    def find(name: str) -> Any:
        if name not in homes:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        return getattr(import_module(f".{homes[name]}", package), name)

    return find

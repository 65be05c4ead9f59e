"""Measure how a language model tangles the numeric attributes of entities."""

from typing import TYPE_CHECKING

from numlens.errors import InputError
from numlens.lazy import exports

if TYPE_CHECKING:
    from numlens.api.study import open_study

__all__ = ["InputError", "open_study"]
__version__ = "0.4.0"
__getattr__ = exports(__name__, open_study="api.study")

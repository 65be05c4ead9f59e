"""Language models: the protocols in `interface`, implemented by `local` and `served`."""

from typing import TYPE_CHECKING

from numlens.lazy import exports

if TYPE_CHECKING:
    from numlens.lm.interventions import Edit, Hold, Intervention, Patch, Project, Replace
    from numlens.lm.language_model import LanguageModel, load_model

__all__ = [
    "Edit",
    "Hold",
    "Intervention",
    "LanguageModel",
    "Patch",
    "Project",
    "Replace",
    "load_model",
]
__getattr__ = exports(
    __name__,
    **dict.fromkeys(["LanguageModel", "load_model"], "language_model"),
    **dict.fromkeys(
        ["Edit", "Hold", "Intervention", "Patch", "Project", "Replace"], "interventions"
    ),
)

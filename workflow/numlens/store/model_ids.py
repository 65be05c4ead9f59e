"""Model identity, which keeps a probe from being applied to another model's states."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from numlens.arrays import Floats
from numlens.errors import InputError


@dataclass(frozen=True)
class ModelId:
    source: str
    revision: str  # a commit on the hub, or the digest of a folder
    untrained_seed: int | None = None
    weights: str | None = None  # their digest, which a copy or a new model card leaves as it is
    adapter: str | None = None  # its digest

    @classmethod
    def of(cls, meta: Mapping[str, Any]) -> "ModelId | None":
        """Read the record beside some activations."""
        keys = "source", "revision", "untrained_seed", "weights", "adapter_digest"
        return cls(*(meta.get(key) for key in keys)) if "revision" in meta else None  # type: ignore[arg-type]

    def __str__(self) -> str:
        drawn = (
            "" if self.untrained_seed is None else f", untrained from seed {self.untrained_seed}"
        )
        adapted = f", with the adapter {self.adapter[:12]}" if self.adapter else ""
        return f"{self.source} at {self.revision[:12]}{drawn}{adapted}"

    def matches(self, other: "ModelId | None") -> bool:
        """Say whether both are the same model. One built by hand is unknown, and passes."""
        if other is None:
            return True
        same = self.revision == other.revision or (self.weights and self.weights == other.weights)
        return bool(same) and (self.untrained_seed, self.adapter) == (
            other.untrained_seed,
            other.adapter,
        )

    def require(self, other: "ModelId | None", what: str) -> None:
        """Raise unless `other` is the model that `what` was fitted on."""
        if not self.matches(other):
            raise InputError(
                f"{what} was fitted on {self}, and this is {other}. Load the first with "
                "`open_study(...).load_model()`. To apply it across models on purpose, pass plain "
                "states: `numpy.asarray(states)`."
            )


class States(np.ndarray):
    """Hidden states tagged with their model. Slices keep the tag; arithmetic drops it."""

    model_id: ModelId | None = None

    def __array_finalize__(self, original: object) -> None:
        self.model_id = getattr(original, "model_id", None)

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        return array[()] if return_scalar else array


def marked(states: Floats, model_id: ModelId | None) -> Floats:
    view = states.view(States)
    view.model_id = model_id
    return view

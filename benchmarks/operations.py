"""Where a model's time goes, by kind of tensor operation."""

import time
from collections import defaultdict
from collections.abc import Callable
from typing import Any

from torch.overrides import TorchFunctionMode

from timing import Row, shares, timed

KINDS = {
    "products": ("linear", "_linear_pointwise"),
    "conversions": ("_reorder_linear_weight", "copy_", "float", "to"),
    "attention": ("scaled_dot_product_attention",),
    "copies": ("cat", "stack", "index_select", "__getitem__", "reshape", "contiguous", "clone"),
}
KIND_OF = {name: kind for kind, names in KINDS.items() for name in names}


class _Clock(TorchFunctionMode):
    """Unlike `torch.profiler`, it keeps only sums, and so can watch a long run."""

    def __init__(self) -> None:
        super().__init__()
        self.seconds: dict[str, float] = defaultdict(float)

    def __torch_function__(self, func: Any, _: Any, args: tuple = (), kwargs: Any = None) -> Any:
        start = time.perf_counter()
        result = func(*args, **kwargs or {})
        self.seconds[func.__name__] += time.perf_counter() - start
        return result


def profile(work: Callable[[], object]) -> Row:
    """Run the work once more, and say what share of its time each kind of operation takes."""
    with _Clock() as clock:
        total = timed(work)[0]
    parts: dict[str, float] = defaultdict(float)
    for name, spent in clock.seconds.items():
        parts[KIND_OF.get(name, "other operations")] += spent / total
    return shares(parts, "Python")

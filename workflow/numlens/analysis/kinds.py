"""The kinds of probe. A new one is an entry of KINDS, and then a choice for `probes.kind`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from numlens.analysis.cross_check import reference_pls, reference_ridge
from numlens.analysis.pls import PLSPath, fit_pls_many
from numlens.analysis.ridge import fit_ridge_many
from numlens.arrays import Floats


@dataclass(frozen=True)
class Kind:
    """A method that fits a path of probes, from the simplest rank to the most flexible."""

    # From states, a column of values for each path, and the highest rank.
    fit: Callable[[Floats, Floats, int], list[PLSPath]]
    # The same predictions by another library, which every run compares with its own. From the
    # training states and values, new states, the rank and the highest rank.
    reference: Callable[[Floats, Floats, Floats, int, int], Floats]
    nested: bool = False  # whether a shorter path is the start of a longer one

    def refit(self, states: Floats, values: Floats, ranks: Sequence[int], of: int) -> list[PLSPath]:
        """Fit the shortest paths that include these `ranks` of a path with `of` steps."""
        return self.fit(states, values, max(ranks) if self.nested else of)


KINDS = {
    "pls": Kind(fit_pls_many, reference_pls, nested=True),
    "ridge": Kind(fit_ridge_many, reference_ridge),
}

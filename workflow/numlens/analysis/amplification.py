"""Whether some probe ties two attributes together more tightly than the data does."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from numlens.analysis.correlations import p_value, partial_spearman
from numlens.analysis.resampling import Bootstrap, Resampled, simultaneous
from numlens.seeding import generator

COLUMNS = [
    "rho",
    "natural",
    "amplification",
    "low",
    "high",
    "n",
    "verdict",
    "source_rho",
    "can_show",
]


@dataclass(frozen=True)
class Amplification:
    """`table` has a row for each cell. Its `low` and `high` hold for all cells at once."""

    table: pd.DataFrame

    @property
    def cells(self) -> list[int]:
        """Return the places of the cells that are amplified."""
        return np.flatnonzero(self.table["verdict"] == "amplified").tolist()

    @property
    def verdict(self) -> str:
        """One amplified cell makes it hold. It fails only if every cell speaks against it."""
        against = len(self.table) and (self.table["verdict"] == "weakened").all()
        return "holds" if self.cells else "fails" if against else "undetermined"


def amplification_test(
    readings: ArrayLike, sources: ArrayLike, targets: ArrayLike, *, draws: int = 1000, seed: int = 0
) -> Amplification:
    """Test whether, in some cell, the probe's r with the target exceeds the source's own.

    Each argument is (entities, cells): the source probe's readings, and the true values of the
    source and the target. NaN marks an entity that a cell lacks.
    """
    arrays = [np.asarray(own, dtype=np.float64) for own in (readings, sources, targets)]
    if arrays[0].ndim != 2 or len({own.shape for own in arrays}) > 1:
        raise ValueError("Readings, sources and targets must each be (entities, cells).")
    names = np.arange(len(arrays[0])).astype(str)
    bootstrap = Bootstrap(names, draws, generator(seed, "amplification"))
    probes, naturals, strengths = [], [], []
    for cell in np.stack(arrays).transpose(2, 0, 1):
        present = np.isfinite(cell).all(axis=0)
        reading, source, target = cell[:, present]
        probes.append(bootstrap.spearman(names[present], reading, target))
        naturals.append(bootstrap.spearman(names[present], source, target))
        strengths.append(partial_spearman(reading, source))
    counts = [natural.n for natural in naturals]
    reads_its_source = (np.array(strengths) > 0) & (p_value(strengths, counts) < 0.05)
    return judge_cells(probes, naturals, strengths, reads_its_source.tolist())


def judge_cells(
    probes: Sequence[Resampled],
    naturals: Sequence[Resampled],
    strengths: Sequence[float],
    counted: Sequence[bool],
) -> Amplification:
    """Take each cell's two correlations, on shared resamples, and its probe's r with its source.

    A probe that reads its source less well than the target does is too noisy to reach the natural
    correlation, however the model stores the two. Its falling short is no evidence. A cell
    that is not `counted`, as its probe is not shown to read anything, is no evidence either way.
    """
    cells = list(zip(probes, naturals, strict=True))
    gains = simultaneous(
        [(probe - natural) * np.copysign(1, natural.value) for probe, natural in cells]
    )
    rows = []
    for (probe, natural), gain, strength, counts in zip(
        cells, gains, strengths, counted, strict=True
    ):
        able, verdict = (
            bool(counts and (gain.low > 0 or strength >= abs(natural.value))),
            "undetermined",
        )
        if able and gain.low > 0:
            verdict = "amplified"
        elif able and gain.high < 0:
            verdict = "weakened"
        rows.append((probe.value, natural.value, *gain, natural.n, verdict, strength, able))
    return Amplification(pd.DataFrame(rows, columns=COLUMNS))

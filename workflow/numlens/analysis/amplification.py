"""Test whether probes amplify the natural correlation of two attributes."""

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
    """The amplification test's verdicts, per cell and overall.

    `table` has a row for each cell. Its `low` and `high` are simultaneous bounds.
    """

    table: pd.DataFrame

    @property
    def cells(self) -> list[int]:
        """Return the indices of the amplified cells."""
        return np.flatnonzero(self.table["verdict"] == "amplified").tolist()

    @property
    def verdict(self) -> str:
        """Holds if any cell is amplified, and fails only if every cell is weakened."""
        against = len(self.table) and (self.table["verdict"] == "weakened").all()
        return "holds" if self.cells else "fails" if against else "undetermined"


def amplification_test(
    readings: ArrayLike, sources: ArrayLike, targets: ArrayLike, *, draws: int = 1000, seed: int = 0
) -> Amplification:
    """Test whether, in some cell, the probe's r with the target exceeds the source's own.

    Args:
        readings: (entities, cells), each source probe's predictions on the target's prompts.
        sources: (entities, cells), the true values of each cell's source attribute.
        targets: (entities, cells), those of its target. In all three, NaN marks an entity that a
            cell lacks. Only ranks count, so any unit will do.
        draws: The number of bootstrap resamples of the entities.
        seed: Of those resamples.
    """
    matrices = [np.asarray(given, dtype=np.float64) for given in (readings, sources, targets)]
    if matrices[0].ndim != 2 or len({matrix.shape for matrix in matrices}) > 1:
        raise ValueError("Predictions, sources and targets must each be (entities, cells).")
    names = np.arange(len(matrices[0])).astype(str)
    bootstrap = Bootstrap(names, draws, generator(seed, "amplification"))
    probes, naturals, strengths = [], [], []
    for cell in np.stack(matrices).transpose(2, 0, 1):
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
    """Judge each cell by how far its probe's correlation exceeds the natural one.

    A probe that reads its source less well than the target does is too noisy to reach the natural
    correlation, however the model stores the two. Its falling short is no evidence.

    Args:
        probes: Each cell's r of the source probe's prediction with the target.
        naturals: Its r of the source with the target, on the same resamples.
        strengths: Its probe's r with the source itself.
        counted: Whether its probe is shown to read anything. If not, it is no evidence either way.
    """
    cells = list(zip(probes, naturals, strict=True))
    gains = simultaneous(
        [(probe - natural) * np.copysign(1, natural.value) for probe, natural in cells]
    )
    rows = []
    for (probe, natural), gain, strength, is_counted in zip(
        cells, gains, strengths, counted, strict=True
    ):
        can_show = bool(is_counted and (gain.low > 0 or strength >= abs(natural.value)))
        verdict = "undetermined"
        if can_show and gain.low > 0:
            verdict = "amplified"
        elif can_show and gain.high < 0:
            verdict = "weakened"
        rows.append(
            {"rho": probe.value, "natural": natural.value}
            | gain.columns("amplification")
            | {"n": natural.n, "verdict": verdict, "source_rho": strength, "can_show": can_show}
        )
    return Amplification(pd.DataFrame(rows, columns=COLUMNS))

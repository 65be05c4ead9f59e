"""Plan trials: each prompt under each of its edits."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from numlens.analysis.directions import Sweep
from numlens.arrays import Floats
from numlens.store.edits import UNEDITED

EDIT = ["direction", "control", "layer", "dose", "shift"]

Case = tuple[pd.DataFrame, Sequence[Sweep]]  # prompts, and the sweeps that each one gets


def plan_trials(cases: Iterable[Case]) -> tuple[pd.DataFrame, Floats]:
    """Return a row for each prompt, sweep and dose, 0 included, and the vectors that they add."""
    shifts: dict[bytes, int] = {}
    parts = []
    for prompts, sweeps in cases:
        edits = []
        for sweep in sweeps:
            keys = sweep.kind, sweep.control, sweep.layer
            edits.append((*keys, 0.0, UNEDITED))
            for dose, shift in sweep.shifts.items():
                # With the layer, so that a row's `shift` alone tells two edits apart.
                identity = np.append(shift, np.float32(sweep.layer)).tobytes()
                edits.append((*keys, dose, shifts.setdefault(identity, len(shifts))))
        parts.append(prompts.merge(pd.DataFrame(edits, columns=EDIT), how="cross"))
    trials = pd.concat(parts, ignore_index=True) if parts else pd.DataFrame(columns=EDIT)
    return trials, np.array([np.frombuffer(shift, np.float32)[:-1] for shift in shifts])

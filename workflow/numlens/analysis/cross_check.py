"""Cross-check each run's results against scikit-learn and pingouin.

Both are imported lazily, as that takes seconds.
"""

import warnings

import numpy as np
import pandas as pd

from numlens.analysis.pls import standardise
from numlens.analysis.ridge import penalties
from numlens.arrays import Floats

PROBE_TOLERANCE = 1e-3  # in SDs of the target; saved weights are float32
CELL_TOLERANCE = 1e-6

# A probe that fits its training values exactly is no fault.
warnings.filterwarnings("ignore", message="y residual is constant")


def reference_pls(train: Floats, values: Floats, new: Floats, rank: int, max_rank: int) -> Floats:
    """Predict with scikit-learn, dropping constant features: it would amplify their rounding."""
    from sklearn.cross_decomposition import PLSRegression

    varies = standardise(train)[2] > 0
    # A boolean index would give column-major arrays, on which the fit takes twice as long.
    train, new = (states.compress(varies, axis=1).astype(np.float64) for states in (train, new))
    return PLSRegression(rank).fit(train, values).predict(new).ravel()


def reference_ridge(train: Floats, values: Floats, new: Floats, rank: int, max_rank: int) -> Floats:
    """Predict with scikit-learn, at the penalty that `fit_ridge_many` gives this rank."""
    from sklearn.linear_model import Ridge

    varies, penalty = standardise(train)[2] > 0, penalties(train, max_rank)[rank - 1]
    train, new = (states.compress(varies, axis=1).astype(np.float64) for states in (train, new))
    mean, spread = train.mean(axis=0), train.std(axis=0, ddof=1)
    return Ridge(penalty).fit((train - mean) / spread, values).predict((new - mean) / spread)


def reference_correlation(x: Floats, y: Floats, given: Floats | None = None) -> float | None:
    """Correlate with pingouin, or return None for the degenerate input that it gets wrong."""
    import pingouin

    data = pd.DataFrame({"x": x, "y": y} | ({} if given is None else {"z": given})).rank()
    if len(data) <= 4 or data.nunique().min() == 1:
        return None
    if np.linalg.eigvalsh(data.corr()).min() < 1e-6:
        return None
    if given is None:
        return float(pingouin.corr(data["x"], data["y"], method="spearman")["r"].iloc[0])
    return float(pingouin.partial_corr(data, "x", "y", "z", method="spearman")["r"].iloc[0])


def require_agreement(checks: pd.DataFrame) -> None:
    """Raise unless every `difference` is within its `tolerance`."""
    failed = checks[~(checks["difference"] <= checks["tolerance"])]
    if len(failed):
        raise ValueError(
            f"{len(failed)} of {len(checks)} checked numbers disagree with scikit-learn or "
            f"pingouin, so no table was written. Please report this.\n{failed.to_string()}"
        )

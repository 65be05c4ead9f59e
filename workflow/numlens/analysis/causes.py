"""Test an edit along a fitted direction against control directions."""

from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import stdtrit

from numlens.analysis.resampling import Estimate
from numlens.analysis.verdicts import Claim
from numlens.limits import FEW_UNFORCED

ENOUGH_CONTROLS = 19  # so that coming first among them has a chance of 1 in 20
RULE = (
    "It holds if the slope is clearly positive and, over all doses and at the controls', larger "
    f"than that of each of at least {ENOUGH_CONTROLS} control directions, by a margin that grows "
    "with the layers tried."
)


def control_summary(slopes: ArrayLike, layers: int) -> dict[str, float]:
    """Return the mean and largest size of the controls' slopes, and the bar that they set.

    Sizes are absolute, as signed slopes cancel however large each is. The fitted direction is
    the best of `layers` layers and the controls are not, so by rank alone a useless one would often
    come first. `control_bar` also clears the best of that many controls.
    """
    sizes = np.abs(np.asarray(slopes, dtype=np.float64))
    sizes = sizes[np.isfinite(sizes)]
    summary = {"control_size": np.nan, "control_max": np.nan, "control_bar": np.nan}
    if len(sizes):
        selected = stdtrit(len(sizes), 1 - 0.025 / layers) * np.sqrt(np.mean(sizes**2))
        summary["control_size"], summary["control_max"] = sizes.mean(), sizes.max()
        summary["control_bar"] = max(sizes.max(), selected)
    return summary | {"n_controls": len(sizes)}


def forced_decoding_warning(cells: pd.DataFrame) -> str:
    """Return a warning if these cells' forced answers are not confirmed by free decoding."""
    if "mass" not in cells or cells["mass"].isna().all():
        return ""
    if not (checked := cells["n_checked"].sum()):
        return "No free answer held a value to check the forced ones against."
    if (agreed := (cells["agreement"] * cells["n_checked"]).sum()) < FEW_UNFORCED * checked:
        return f"Forced and free answers agree in only {agreed:.0f} of {checked:.0f} checks."
    return ""


def free_decoding_contradicts(cells: pd.DataFrame) -> str:
    """As `forced_decoding_warning`, but silent where the model would have given no number."""
    return forced_decoding_warning(cells[cells["n_checked"] > 0])


def judge_edit(claim: Claim, rows: pd.DataFrame, *, least: float) -> Claim:
    """Judge a slope by its `control_summary` and `matched`, the slope at the controls' dose.

    Where answers can be unreadable, `matched`, `bound_low` and `bound_high` are worst cases. No
    slope under `least` counts as an effect.
    """
    if rows.empty:
        return claim
    row = rows.iloc[0]
    low, high = row.get("bound_low", row["low"]), row.get("bound_high", row["high"])
    bar, verdict, why = np.fmax(row["control_bar"], least), "undetermined", ""
    matched = f"At the controls' dose its slope is {row['matched']:.2f}, and the bar is {bar:.2f}."
    if high < np.fmax(least, row["control_size"]):
        verdict, why = "fails", "At best, it does less than an average control or next to nothing."
    elif not row["n_controls"] >= ENOUGH_CONTROLS:
        why = f"{row['n_controls']:.0f} controls gave a slope here, and it takes {ENOUGH_CONTROLS}."
    elif low > 0 and row["matched"] > bar and row["slope"] > bar:
        verdict = "holds"
    elif low > 0 and row["matched"] > bar:
        why = f"{matched} Over all doses it is under that bar, so the effect is uneven."
    elif row["low"] > bar and row.get("parsed", 1) < 1:
        why = (
            f"{1 - row['parsed']:.0%} of the answers are unreadable, and could undo the slope. It "
            "takes readable answers, not more of them."
        )
    elif not row["low"] <= bar <= row["high"]:
        why = (
            f"{matched} More {claim.unit} would not settle that; a stronger direction or fewer "
            "layers might."
        )
    slope = Estimate(row["slope"], row["low"], row["high"])
    return replace(claim, estimate=slope, bar=bar, decided=verdict, why=why, n=row["n"])

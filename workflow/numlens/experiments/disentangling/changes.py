"""Trials in pairs, with an edit and its opposite, and the change of the answer between the two.

An edit that only damages the state does so either way, and so changes nothing by this measure.
"""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from numlens.analysis.knowledge import is_size
from numlens.analysis.resampling import Bootstrap, Resampled
from numlens.analysis.transforms import fit_scales
from numlens.answers.tables import with_outputs
from numlens.experiments.disentangling.spec import Design
from numlens.lm.editors import Scale

YEARS, POWERS_OF_TEN = 50, 1  # in a step
PAIR = ["shift", "entity_id", "target", "wording", "text"]


def step_scales(facts: pd.DataFrame, design: Design) -> dict[str, Scale]:
    """Return each attribute's scale. No step is over the training values' interquartile range."""
    scales = {}
    for name, quantile in fit_scales(facts, "quantile").items():
        unit, (lower, upper) = design.attributes[name].format.unit, quantile.inverse([0.25, 0.75])
        if is_size(quantile, unit):
            floor = quantile.knots[quantile.knots > 0][0]
            spread = np.log10(upper / max(lower, floor)) or POWERS_OF_TEN
            scales[name] = Scale(min(POWERS_OF_TEN, abs(spread)), floor)
        else:
            spread = upper - lower or float(np.ptp(quantile.knots))
            scales[name] = Scale(min(YEARS, spread) if unit == "year" else spread / 2)
    return scales


def both_ways(
    prompts: pd.DataFrame, shift: int, *, dose: ArrayLike, multiple: ArrayLike
) -> pd.DataFrame:
    """Return two trials of each prompt, at plus and minus a `multiple` of the vector `shift`.

    `dose` is what that multiple stands for, against which a slope is taken.
    """
    up = prompts.assign(shift=shift, dose=dose, multiple=multiple)
    return pd.concat([up, up.assign(dose=-up["dose"], multiple=-up["multiple"])])


def in_steps(answers: pd.DataFrame, scales: dict[str, Scale], design: Design) -> pd.DataFrame:
    """Add the number read from each answer, as `output`, and in `steps` of its target's scale."""
    rows = answers.reset_index(drop=True)
    rows = with_outputs(rows.assign(attribute=rows["target"]), design.formats)
    steps = rows.groupby("target")["output"].transform(lambda read: scales[read.name](read))
    return rows.assign(steps=steps)


def paired(trials: pd.DataFrame) -> pd.DataFrame:
    """Return the trials of a positive dose, each with half its `change` from the opposite one."""
    down = trials[trials["dose"] < 0].set_index(PAIR)["steps"].rename("down")
    up = trials[trials["dose"] > 0].join(down, on=PAIR, validate="one_to_one")
    return up.assign(change=(up["steps"] - up["down"]) / 2)


def slope(pairs: pd.DataFrame, bootstrap: Bootstrap) -> Resampled:
    """Return the `trimmed_slope` of the change on the dose, where both answers can be read."""
    read = pairs.dropna(subset="change")
    dose, change = read[["dose", "change"]].to_numpy(float).T
    return bootstrap.trimmed_mean(read["entity_id"], change / dose, dose**2)

"""How answers move with the dose of an edit.

`trials` has a row per answer: source, target, direction, control, layer, entity_id, dose, and
`score`, the parsed answer in SDs of the target's transformed scale. A series includes dose 0.
"""

import numpy as np
import pandas as pd

from numlens.analysis.resampling import clustered_ratio

SERIES = ["source", "target", "direction", "control", "layer", "entity_id"]


def slopes(trials: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """Return the change of the answer per unit dose, each entity compared with itself."""
    rows = []
    for group, asked in trials.groupby(keys, sort=False):
        parsed = asked.dropna(subset="score")
        series = parsed.groupby(SERIES)
        dose, score = (parsed[key] - series[key].transform("mean") for key in ("dose", "score"))
        dose, score, entities = (part[dose != 0] for part in (dose, score, parsed["entity_id"]))
        estimate = clustered_ratio(dose * score, dose**2, clusters=entities)
        rows.append((*group, *estimate, entities.nunique(), len(parsed) / len(asked)))
    return pd.DataFrame(rows, columns=[*keys, "slope", "low", "high", "n", "parsed"])


def dose_response(trials: pd.DataFrame) -> pd.DataFrame:
    """Return the mean change from the unedited answer at each dose, and the median answer."""
    unedited = trials[trials["dose"] == 0].set_index(SERIES)["score"].rename("unedited")
    trials = trials.join(unedited, on=SERIES, validate="many_to_one")
    keys, rows = ["source", "target", "direction", "dose"], []
    trials["cell"] = trials.groupby(keys[:3], sort=False).ngroup()
    for group, asked in trials.sort_values(["cell", "dose"]).groupby(keys, sort=False):
        change = (asked["score"] - asked["unedited"]).dropna()
        entities = asked.loc[change.index, "entity_id"]
        estimate = clustered_ratio(change, np.ones(len(change)), clusters=entities)
        parsed = asked["output"].dropna()
        rows.append(
            (*group, *estimate, entities.nunique(), len(parsed) / len(asked), parsed.median())
        )
    columns = [*keys, "change", "low", "high", "n", "parsed", "median_answer"]
    return pd.DataFrame(rows, columns=columns)


def side_effects(cells: pd.DataFrame) -> pd.DataFrame:
    """Set each slope on another attribute beside the slope on the steered one."""
    same, values = cells["source"] == cells["target"], ["slope", "low", "high"]
    intended = cells[same].set_index(["source", "direction"])[values].add_prefix("intended_")
    table = cells[~same].join(intended, on=["source", "direction"])
    # Next to an intended effect that may be zero, a ratio means nothing.
    moved = table["intended_low"] > 0
    return table.assign(ratio=(table["slope"] / table["intended_slope"]).where(moved))

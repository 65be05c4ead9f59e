"""Dose-response slopes: how answers move with the strength of steering.

`trials` has a row per answer: source, target, direction, control, layer, entity_id, dose, and
`score`, the parsed answer in SDs of the target's transformed scale. A series includes dose 0.
"""

import pandas as pd

from numlens.analysis.resampling import clustered_mean, clustered_ratio
from numlens.analysis.transforms import fit_scales
from numlens.answers.tables import with_outputs
from numlens.arrays import Floats
from numlens.experiments.steering.spec import Design

SERIES = ["source", "target", "direction", "control", "layer", "entity_id"]


def score_trials(trials: pd.DataFrame, facts: pd.DataFrame, design: Design) -> pd.DataFrame:
    """Add `output`, and `score`: the same in SDs of the target's transformed training values."""
    trials = trials.reset_index(drop=True)
    trials = with_outputs(trials.assign(attribute=trials["target"]), design.formats)
    scales, train = fit_scales(facts, design.transform), facts[facts["split"] == "train"]
    for target, rows in trials.groupby("target"):
        spread = scales[target](train.loc[train["attribute"] == target, "value"]).std(ddof=1)
        trials.loc[rows.index, "score"] = scales[target](rows["output"]) / spread
        trials.loc[rows.index, ["floor", "ceiling"]] = scales[target].levels[[0, -1]] / spread
    return trials


def slopes(trials: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """Return the within-entity slope of the answer on the dose.

    A strong dose can break the answers that it moves most. So `parsed_min` gives the worst dose's
    share, and `worst_low` and `worst_high` bound the slope if each unparsed answer lay anywhere
    between the trial's `floor` and `ceiling`. `bound_low` and `bound_high` add sampling to those.
    """
    series, is_parsed = trials.groupby(SERIES).ngroup(), trials["score"].notna().to_numpy()
    rising = trials["dose"] > trials["dose"].groupby(series).transform("mean")
    lowest = trials["score"].fillna(trials["floor"].where(rising, trials["ceiling"]))
    highest = trials["score"].fillna(trials["ceiling"].where(rising, trials["floor"]))
    terms = [
        slope_terms(trials["dose"], score, series) for score in (trials["score"], lowest, highest)
    ]
    entities, doses = pd.factorize(trials["entity_id"])[0], trials["dose"].to_numpy()
    in_slope = terms[0][1] > 0
    rows = {}  # by the group's first trial, so that they keep the trials' order
    for group, places in trials.groupby(keys, sort=False).indices.items():
        estimates = []
        for above, below in terms:
            used = places[below[places] > 0]
            estimates.append(clustered_ratio(above[used], below[used], clusters=entities[used]))
        plain, worst, best = estimates
        parsed, dosed = is_parsed[places], doses[places]
        key = group if len(keys) > 1 else (group,)
        rows[places[0]] = dict(zip(keys, key, strict=True)) | {
            **plain.columns("slope"),
            "n": len(set(entities[places[in_slope[places]]])),
            "parsed": parsed.mean(),
            "parsed_min": min(parsed[dosed == dose].mean() for dose in set(dosed)),
            "worst_low": worst.value,
            "worst_high": best.value,
            "bound_low": worst.low,
            "bound_high": best.high,
        }
    measures = ["slope", "low", "high", "n", "parsed", "parsed_min", "worst_low", "worst_high"]
    columns = [*keys, *measures, "bound_low", "bound_high"]
    return pd.DataFrame([rows[first] for first in sorted(rows)], columns=columns)


def slope_terms(dose: pd.Series, score: pd.Series, series: pd.Series) -> tuple[Floats, Floats]:
    """Return each answer's terms of the slope's numerator and denominator, 0 if unparsed."""
    dose, score = (
        column - column.groupby(series).transform("mean")
        for column in (dose.where(score.notna()), score)
    )
    return (dose * score).fillna(0).to_numpy(), (dose**2).fillna(0).to_numpy()


def dose_response(trials: pd.DataFrame) -> pd.DataFrame:
    """Return the mean change from the unedited answer at each dose, and the median answer."""
    unedited = trials[trials["dose"] == 0].set_index(SERIES)["score"].rename("unedited")
    trials = trials.join(unedited, on=SERIES, validate="many_to_one")
    keys, rows = ["source", "target", "direction", "dose"], []
    trials["cell"] = trials.groupby(keys[:3], sort=False).ngroup()
    for group, asked in trials.sort_values(["cell", "dose"]).groupby(keys, sort=False):
        change = (asked["score"] - asked["unedited"]).dropna()
        entities = asked.loc[change.index, "entity_id"]
        estimate = clustered_mean(change, clusters=entities)
        parsed = asked["output"].dropna()
        rows.append(
            dict(zip(keys, group, strict=True))
            | estimate.columns("change")
            | {"n": entities.nunique(), "parsed": len(parsed) / len(asked)}
            | {"median_answer": parsed.median()}
        )
    columns = [*keys, "change", "low", "high", "n", "parsed", "median_answer"]
    return pd.DataFrame(rows, columns=columns)

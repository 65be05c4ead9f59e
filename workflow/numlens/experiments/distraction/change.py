"""The paired difference in pull from a baseline: an earlier audit, or the study's first model."""

import pandas as pd

from numlens.analysis.resampling import clustered_mean
from numlens.errors import InputError
from numlens.experiments.distraction.spec import pairs_of
from numlens.paths import Inputs, Outputs
from numlens.store.tables import read_frame, write_frames

KEYS = ["identity", "kind", "listed"]
COLUMNS = ["model", "kind", "baseline", "change", "low", "high", "before", "after", "n"]


def measure_change(input: Inputs, output: Outputs, *, baseline: str | None) -> None:
    pairs, rows = read_frame(input["pairs"]), []
    earlier = read_frame(pairs_of(baseline)) if baseline else pairs
    first = earlier["model"].iloc[0]
    for model, later in pairs.groupby("model", sort=False):
        if not baseline and model == first:
            continue
        against = model if baseline and model in set(earlier["model"]) else first
        before = earlier.loc[earlier["model"] == against, [*KEYS, "wording", "pull"]]
        both = later.merge(before, on=KEYS, suffixes=("", "_before"), validate="one_to_one")
        if (both["wording"].fillna("") != both["wording_before"].fillna("")).any():
            raise InputError("The baseline was asked with other distractors. Run it again.")
        for kind, part in both.groupby("kind", sort=False):
            part = part.dropna(subset=["pull", "pull_before"])
            change = clustered_mean(part["pull"] - part["pull_before"], clusters=part["entity_id"])
            means = part["pull_before"].mean(), part["pull"].mean()
            rows.append((model, kind, baseline or first, *change, *means, len(part)))
    write_frames(output, distraction_change=pd.DataFrame(rows, columns=COLUMNS))

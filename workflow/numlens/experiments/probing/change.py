"""Compare each model's probes with the first model's, on the same entities."""

import pandas as pd

from numlens.analysis.judging import read_statistics
from numlens.paths import Inputs, Outputs
from numlens.store.tables import write_frames

COLUMNS = ["model", "baseline", "setting", "attribute", "before", "after", "change", "low", "high"]


def compare_models(
    input: Inputs, output: Outputs, *, keys: list[tuple[str, str]], attributes: list[str]
) -> None:
    """Write the paired differences in r. `keys` holds each file's model and setting."""
    statistics, rows = read_statistics(input["resamples"], keys), []
    baseline = keys[0][0]
    for model, setting in keys:
        for attribute in attributes if model != baseline else ():
            name = f"{setting} apparent {attribute} {attribute}"
            before, after = statistics[baseline][name], statistics[model][name]
            change = after - before
            key = model, baseline, setting, attribute
            rows.append((*key, before.value, after.value, *change.estimate(), change.p, change.n))
    write_frames(output, probing_change=pd.DataFrame(rows, columns=[*COLUMNS, "p", "n"]))

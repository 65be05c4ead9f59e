"""Within-attribute r, contamination, overlap and pull for each model of a family."""

from collections.abc import Iterator

import pandas as pd

from numlens.analysis.judging import read_statistics
from numlens.analysis.resampling import Estimate, Resampled
from numlens.paths import Inputs, Outputs
from numlens.store.tables import read_frame, write_frames

KEY = ["family", "model", "measure", "subject"]
WITHIN = "within-attribute r"

Measures = dict[tuple[str, str], tuple[Estimate, Resampled]]  # by measure and subject


def trace_families(
    input: Inputs,
    output: Outputs,
    *,
    families: dict[str, list[tuple[str, int]]],
    keys: list[tuple[str, str]],
    setting: str,
    pairs: list[list[str]],
) -> None:
    """Write each measure for each model of a family, and its change since the first.

    `families` lists each one's models with their steps. `keys` holds the model and the setting of
    each file of resamples.
    """
    statistics = read_statistics(input["resamples"], keys)
    tables = {name: read_frame(path) for name, path in input.items() if name != "resamples"}
    curves, changes = [], []
    for family, members in families.items():
        first = members[0][0]
        by_model: dict[str, Measures] = {}
        for model, step in members:
            its_tables = {name: table[table["model"] == model] for name, table in tables.items()}
            by_model[model] = dict(_measures(statistics[model], its_tables, setting, pairs))
            for key, (after, draws) in by_model[model].items():
                row = {"family": family, "model": model, "measure": key[0], "subject": key[1]}
                curves.append(row | {"step": step} | after.columns("value"))
                if model != first and key in by_model[first]:
                    before, earlier = by_model[first][key]
                    _, low, high = (draws - earlier).estimate()
                    change = after.value - before.value
                    changes.append(
                        row
                        | {"since": first, "before": before.value, "after": after.value}
                        | {"change": change, "low": low, "high": high}
                    )
    write_frames(
        output,
        training=pd.DataFrame(curves, columns=[*KEY, "step", "value", "low", "high"]),
        training_changes=pd.DataFrame(
            changes, columns=[*KEY, "since", "before", "after", "change", "low", "high"]
        ),
    )


def _measures(
    statistics: dict[str, Resampled],
    tables: dict[str, pd.DataFrame],
    setting: str,
    pairs: list[list[str]],
) -> Iterator[tuple[tuple[str, str], tuple[Estimate, Resampled]]]:
    baselines = tables.get("baselines", pd.DataFrame(columns=["setting", "attribute"]))
    probed = baselines[baselines["setting"] == setting]
    # Signed, so that chance is zero.
    within = [statistics[f"{setting} apparent {name} {name}"] for name in probed["attribute"]]
    if within:
        mean = Resampled.mean(within)
        yield (WITHIN, "mean"), (mean.estimate(), mean)
    for a, b in pairs:
        for source, target in ((a, b), (b, a)):
            if leak := statistics.get(f"{setting} contamination {source} {target}"):
                yield ("contamination", f"{source} → {target}"), (leak.estimate(), leak)
    for (a, b), rows in tables["overlap"].groupby(["a", "b"]) if "overlap" in tables else ():
        if [a, b] in pairs or [b, a] in pairs:
            middle = rows[
                rows["layer"].between(rows["layer"].max() / 4, 3 * rows["layer"].max() / 4)
            ]
            estimate = Estimate(*middle[["cosine", "low", "high"]].mean())
            yield ("overlap", f"{a}, {b}"), (estimate, Resampled())
    for row in tables["pull"].itertuples() if "pull" in tables else ():
        estimate = Estimate(row.pull, row.low, row.high)
        yield ("pull", row.attribute), (estimate, statistics[f"pull {row.attribute}"])

"""Judge the papers' claims on each model."""

from collections import defaultdict
from dataclasses import replace
from importlib import import_module
from pathlib import Path

import pandas as pd

from numlens.analysis.resampling import Resampled, read_resampled
from numlens.analysis.verdicts import Evidence
from numlens.paths import Inputs, Outputs
from numlens.store.records import read_record
from numlens.store.tables import read_frame, write_frames


def judge_claims(
    input: Inputs,
    output: Outputs,
    *,
    models: list[str],
    keys: list[tuple[str, str]],
    families: dict[str, str],
    pairs: list[list[str]],
    transform: str,
    modules: list[str],
) -> None:
    """Write the `claims` table, with a verdict on each claim for each model.

    Args:
        models: Those to judge.
        keys: The model, and the setting if any, of each file of resamples.
        families: The family of each model whose size can be compared with others'.
        pairs: The attributes that the study asks about in particular.
        transform: The name of the values' scale, which the table records.
        modules: Those whose `claims` are judged.
    """
    tables = {name: read_frame(path) for name, path in input.items() if not isinstance(path, list)}
    statistics = read_statistics(input["resamples"], keys)

    shapes = {f.parent.name: read_record(f / "meta.json", "activations") for f in input["sized"]}
    sizes = {
        m: shape["layers"] * shape["hidden"] ** 2 for m, shape in shapes.items() if m in families
    }
    by_model = {model: Evidence(model, tables, statistics[model], pairs=pairs) for model in models}
    rows = []
    for model, evidence in by_model.items():
        family = [m for m in sizes if model in sizes and families[m] == families[model]]
        if family and sizes[largest := max(family, key=sizes.__getitem__)] > sizes[model]:
            evidence = replace(evidence, larger=by_model[largest])
        for name in modules:
            origin = {"transform": transform, "experiment": name.split(".")[-2]}
            claims = import_module(name).claims(evidence)
            rows += [{"claim": "", "model": model} | claim.row() | origin for claim in claims]
    write_frames(output, claims=pd.DataFrame(rows))


def read_statistics(
    paths: list[Path], keys: list[tuple[str, str]]
) -> dict[str, dict[str, Resampled]]:
    """Return each model's resampled statistics, with any setting before their names."""
    statistics: dict[str, dict[str, Resampled]] = defaultdict(dict)
    for path, (model, setting) in zip(paths, keys, strict=True):
        for name, resampled in read_resampled(read_frame(path)).items():
            statistics[model][f"{setting} {name}".strip()] = resampled
    return statistics

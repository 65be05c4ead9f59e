"""Fit probes, and open them again beside the states they read."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from numlens.activations import Activations
from numlens.analysis.pls import PLSPath, fit_pls
from numlens.analysis.probes import Probes, best_probes, collect_probes, dev_r2, load_probes
from numlens.analysis.transforms import Transform, fit_scales
from numlens.arrays import Floats
from numlens.steps import Inputs, Outputs
from numlens.steps.threads import in_threads
from numlens.storage import read_frame


def fit_probes(input: Inputs, output: Outputs, *, max_rank: int, transform: str) -> None:
    activations = Activations(input["activations"])
    rows = activations.with_facts(read_frame(input["facts"]))
    scales = fit_scales(rows, transform)
    output["probes"].mkdir()
    for attribute, own in rows.groupby("attribute", sort=False):
        probes = _fit_attribute(activations, own, scales[attribute], max_rank)
        probes.save(output["probes"] / f"{attribute}.npz")


def _fit_attribute(
    activations: Activations, rows: pd.DataFrame, scale: Transform, max_rank: int
) -> Probes:
    train, dev = (rows[rows["split"] == split] for split in ("train", "dev"))
    fitted, held_out = scale(train["value"]), scale(dev["value"])

    def fit(layer: int) -> tuple[PLSPath, Floats]:
        path = fit_pls(activations.states(layer, train), fitted, max_rank)
        return path, dev_r2(path, activations.states(layer, dev), held_out)

    paths, scores = zip(*in_threads(fit, activations.layers), strict=True)
    return collect_probes(paths, scores, scale)


@dataclass(frozen=True)
class Probed:
    """One model and setting: its states, the facts they belong to, and its probes."""

    activations: Activations
    rows: pd.DataFrame  # entity_id, name, attribute, value, split, row
    probes: dict[str, Probes]

    @classmethod
    def read(cls, input: Inputs) -> "Probed":
        activations = Activations(input["activations"])
        rows = activations.with_facts(read_frame(input["facts"]))
        names = rows["attribute"].unique()
        return cls(activations, rows, {a: load_probes(input["probes"] / f"{a}.npz") for a in names})

    def split(self, split: str, attribute: str | None = None) -> pd.DataFrame:
        rows = self.rows[self.rows["split"] == split]
        rows = rows if attribute is None else rows[rows["attribute"] == attribute]
        return rows.reset_index(drop=True)

    def selected(self, source: str, rows: pd.DataFrame, count: int) -> Floats:
        """Return (rows, count) predictions by the source's best probes on dev."""
        return selected_readouts(self.probes[source], self.activations, rows, count)


def selected_readouts(
    probes: Probes, activations: Activations, rows: pd.DataFrame, count: int
) -> Floats:
    chosen = best_probes(probes.r2, count)
    readouts = np.empty((len(rows), len(chosen)))
    for layer in {layer for layer, _ in chosen}:
        columns = [column for column, (own, _) in enumerate(chosen) if own == layer]
        ranks = [chosen[column][1] for column in columns]
        readouts[:, columns] = probes.predict(activations.states(layer, rows), layer, ranks)
    return readouts

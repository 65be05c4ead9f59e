"""Fit probes, and open them again beside the states they read."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from numlens.activations import Activations
from numlens.analysis.pls import fit_pls
from numlens.analysis.probes import Probes, best_probes, collect_probes, dev_r2, load_probes
from numlens.analysis.transforms import fit_transform
from numlens.arrays import Floats
from numlens.steps import Inputs, Outputs
from numlens.storage import read_frame


def fit_probes(input: Inputs, output: Outputs, *, max_rank: int, transform: str) -> None:
    activations = Activations(input["activations"])
    rows = activations.with_facts(read_frame(input["facts"]))
    output["probes"].mkdir()
    for attribute, own in rows.groupby("attribute", sort=False):
        train, dev = (own[own["split"] == split] for split in ("train", "dev"))
        scale = fit_transform(train["value"], transform)
        fitted, held_out = scale(train["value"]), scale(dev["value"])
        paths, scores = [], []
        for layer in activations.layers:
            path = fit_pls(activations.states(layer, train), fitted, max_rank)
            paths.append(path)
            scores.append(dev_r2(path, activations.states(layer, dev), held_out))
        collect_probes(paths, scores, scale).save(output["probes"] / f"{attribute}.npz")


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
    layers = {n: probes.predict(activations.states(n, rows), n) for n in {n for n, _ in chosen}}
    return np.array([layers[layer][:, rank - 1] for layer, rank in chosen]).reshape(-1, len(rows)).T

"""Fit linear probes, and load them with their hidden states."""

from dataclasses import dataclass, replace

import pandas as pd

from numlens.analysis.kinds import KINDS
from numlens.analysis.pls import PLSPath
from numlens.analysis.probes import (
    FittedOn,
    Probes,
    best_probe_predictions,
    collect_probes,
    dev_r2,
    load_probes,
)
from numlens.analysis.threads import in_threads
from numlens.analysis.transforms import Transform, fit_scales
from numlens.arrays import Floats
from numlens.paths import Inputs, Outputs
from numlens.store.activations import Activations
from numlens.store.tables import read_frame


def fit_probes(
    input: Inputs,
    output: Outputs,
    *,
    max_rank: int,
    transform: str,
    questions: dict[str, str] | None = None,
    kind: str = "pls",
    position: str = "last",
) -> None:
    """Save each attribute's probes at every layer and rank, fitted on train and scored on dev.

    `questions` are those that the states were captured under, or None for names alone.
    """
    activations = Activations(input["activations"])
    rows = activations.with_facts(read_frame(input["facts"]))
    scales = fit_scales(rows, transform)
    output["probes"].mkdir()
    for attribute, its_rows in rows.groupby("attribute", sort=False):
        probes = _fit_attribute(activations, its_rows, scales[attribute], max_rank, kind)
        question = questions[attribute] if questions else "{entity}"
        fitted_on = FittedOn(
            activations.model_id, question, activations.meta.get("chat", False), position
        )
        replace(probes, fitted_on=fitted_on, kind=kind).save(output["probes"] / f"{attribute}.npz")


def _fit_attribute(
    activations: Activations, rows: pd.DataFrame, scale: Transform, max_rank: int, kind: str
) -> Probes:
    train, dev = (rows[rows["split"] == split] for split in ("train", "dev"))
    fitted, held_out = scale(train["value"]), scale(dev["value"])

    def fit(layer: int) -> tuple[PLSPath, Floats]:
        (path,) = KINDS[kind].fit(activations.states(layer, train), fitted[:, None], max_rank)
        return path, dev_r2(path, activations.states(layer, dev), held_out)

    paths, scores = zip(*in_threads(fit, activations.layers), strict=True)
    return collect_probes(paths, scores, scale)


@dataclass(frozen=True)
class ProbingRun:
    """The hidden states, facts and fitted probes of one model and setting."""

    activations: Activations
    rows: pd.DataFrame  # entity_id, name, attribute, value, split, row
    probes: dict[str, Probes]

    @classmethod
    def read(cls, input: Inputs) -> "ProbingRun":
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
        return best_probe_predictions(self.probes[source], self.activations, rows, count)

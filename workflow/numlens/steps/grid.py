"""Compute the whole grid, and audit a sample of it."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from numlens.analysis import audit
from numlens.analysis.grid import MEASURES, layer_grid, pair_rows
from numlens.analysis.probes import best_probes, predict_each
from numlens.seeding import generator
from numlens.steps import Inputs, Outputs
from numlens.steps.probes import Probed
from numlens.storage import write_frames

AUDITED_CELLS = 24
AUDIT_COLUMNS = ["check", "source", "target", "layer", "rank", "difference", "tolerance"]


def correlate_probes(input: Inputs, output: Outputs, *, seed: int) -> None:
    probed = Probed.read(input)
    test = probed.split("test")
    pairs, values = pair_rows(test), test["value"].to_numpy()
    layers = []
    for layer in probed.activations.layers:
        predicted = predict_each(probed.probes, probed.activations.states(layer, test), layer)
        cells = layer_grid(predicted, values, pairs)
        cells.insert(2, "layer", layer)
        cells["r2"] = np.concatenate([probed.probes[source].r2[layer] for source, _ in pairs])
        layers.append(cells)
    grid = pd.concat(layers, ignore_index=True)

    rng = generator(seed, "audit")
    audited = [*_audit_probes(probed, rng), *_audit_cells(probed, grid, rng)]
    checks = pd.DataFrame(audited, columns=AUDIT_COLUMNS)
    audit.require_agreement(checks)
    write_frames(output, grid=grid, audit=checks)


def _audit_probes(probed: Probed, rng: np.random.Generator) -> Iterator[tuple[Any, ...]]:
    """Refit each attribute's best probe, and one drawn at random, with scikit-learn."""
    for attribute, probes in probed.probes.items():
        train, test = probed.split("train", attribute), probed.split("test", attribute)
        values = probes.transform(train["value"])
        ranking = best_probes(probes.r2, probes.r2.size)
        for layer, rank in [ranking[0], ranking[rng.integers(len(ranking))]] if ranking else []:
            fit, new = (probed.activations.states(layer, rows) for rows in (train, test))
            expected = audit.reference_predictions(fit, values, new, rank=rank)
            gap = np.abs(probes.predict(new, layer)[:, rank - 1] - expected).max()
            size = max(values.std(), expected.std())
            yield "probe", attribute, attribute, layer, rank, gap / size, audit.PROBE_TOLERANCE


def _audit_cells(
    probed: Probed, grid: pd.DataFrame, rng: np.random.Generator
) -> Iterator[tuple[Any, ...]]:
    """Recompute cells with pingouin, joining the entities afresh."""
    usable = grid.dropna(subset="r2")
    for measure in MEASURES:
        pool = usable
        if measure != "apparent":
            pool = usable[(usable["source"] != usable["target"]) & (usable["n_both"] > 0)]
        for cell in pool.sample(min(len(pool), AUDITED_CELLS // 3), random_state=rng).itertuples():
            read, held = cell.target, cell.source
            if measure == "fidelity":
                read, held = held, read
            rows, given = probed.split("test", read), None
            if measure != "apparent":
                rows = rows.merge(
                    probed.split("test", held), on="entity_id", suffixes=("", "_held")
                )
                given = rows["value_held"]
            states = probed.activations.states(cell.layer, rows)
            predicted = probed.probes[cell.source].predict(states, cell.layer)[:, cell.rank - 1]
            expected = audit.reference_correlation(predicted, rows["value"], given)
            if expected is not None:
                gap = abs(getattr(cell, measure) - expected)
                yield (
                    measure,
                    cell.source,
                    cell.target,
                    cell.layer,
                    cell.rank,
                    gap,
                    audit.CELL_TOLERANCE,
                )

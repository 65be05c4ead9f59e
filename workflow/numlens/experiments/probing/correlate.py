"""Correlate every probe with every attribute on test, and build the permutation null."""

import numpy as np
import pandas as pd

from numlens.analysis.probes import predict_each
from numlens.analysis.significance import SelectionNull, holm
from numlens.analysis.threads import in_threads
from numlens.arrays import Floats
from numlens.experiments.probing.cross_check import cross_check_grid
from numlens.experiments.probing.fit import ProbingRun
from numlens.experiments.probing.grid import RankedPredictions, layer_grid, pair_rows
from numlens.paths import Inputs, Outputs
from numlens.seeding import generator
from numlens.store.tables import write_frames


def correlate_probes(
    input: Inputs, output: Outputs, *, top_pairs: int, permutations: int, seed: int
) -> None:
    """Write the grid of r by source, target, layer and rank, its null, and a cross-check."""
    probed = ProbingRun.read(input)
    test = probed.split("test")
    pairs, values = pair_rows(test), test["value"].to_numpy()
    nulls = {
        target: SelectionNull(
            values[pairs[target, target].target],
            permutations=permutations,
            top=top_pairs,
            rng=generator(seed, "permutations", target),
        )
        for target in probed.probes
    }

    def measure(layer: int) -> tuple[pd.DataFrame, dict[tuple[str, str], Floats]]:
        states = probed.activations.states(layer, test)
        readouts = RankedPredictions(predict_each(probed.probes, states, layer))
        r2 = {source: probes.r2[layer] for source, probes in probed.probes.items()}
        cells = layer_grid(readouts, values, pairs)
        cells.insert(2, "layer", layer)
        cells["r2"] = np.concatenate([r2[source] for source, _ in pairs])
        return cells, {
            (s, t): nulls[t].strongest(readouts.ranks(s, pair.target)[np.isfinite(r2[s])])
            for (s, t), pair in pairs.items()
        }

    layers, strongest = [], dict[tuple[str, str], Floats]()
    for cells, of_layer in in_threads(measure, probed.activations.layers):
        layers.append(cells)
        strongest = {c: nulls[c[1]].merge(strongest.get(c), sizes) for c, sizes in of_layer.items()}
    grid = pd.concat(layers, ignore_index=True)
    tests = [(s, t, *nulls[t].test(strongest[s, t])) for s, t in pairs]
    null = pd.DataFrame(tests, columns=["source", "target", "null_magnitude", "p"])
    write_frames(
        output,
        grid=grid,
        null=null.assign(p_holm=holm(null["p"])),
        cross_check=cross_check_grid(probed, grid, seed=seed),
    )

"""The paper's tables for one model and setting."""

import numpy as np
import pandas as pd

from numlens.analysis import selection
from numlens.analysis.probes import best_probes, component_scores
from numlens.steps import Inputs, Outputs
from numlens.steps.probes import Probed
from numlens.storage import read_frame, write_frames


def summarise_probes(input: Inputs, output: Outputs, *, top_pairs: int, top_ranks: int) -> None:
    grid, probed = read_frame(input["grid"]), Probed.read(input)
    cells = selection.cross_attribute(grid, top_pairs)
    scores = grid[grid["source"] == grid["target"]].rename(columns={"source": "attribute"})
    scores["n"] = scores["attribute"].map(probed.split("dev")["attribute"].value_counts())
    write_frames(
        output,
        cross_attribute=cells,
        layerwise=selection.layerwise(grid, top_ranks),
        maximised=selection.maximised(grid, top_pairs),
        prompt_specificity=selection.prompt_specificity(cells),
        dev_r2=selection.r2_by_layer(scores),
        components=pd.concat(_components(probed, attribute) for attribute in probed.probes),
    )


def _components(probed: Probed, attribute: str) -> pd.DataFrame:
    """Place the test entities on the first two components of the best layer."""
    probes, test = probed.probes[attribute], probed.split("test", attribute)
    layer = next((layer for layer, _ in best_probes(probes.r2, 1)), 0)
    scores = component_scores(probes, layer, probed.activations.states(layer, test))
    spread = scores.std(axis=0)
    scores = (scores - scores.mean(axis=0)) / np.where(spread > 0, spread, 1)
    return test[["attribute", "entity_id", "name", "value"]].assign(
        quantile=test["value"].rank(pct=True), layer=layer, first=scores[:, 0], second=scores[:, 1]
    )

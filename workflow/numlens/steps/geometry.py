"""Do attributes overlap, and is there one direction for all magnitudes?"""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from functools import partial
from itertools import combinations

import numpy as np
import pandas as pd

from numlens.activations import Activations
from numlens.analysis.directions import spaced_layers
from numlens.analysis.magnitude import Layer, folds, search_layer, shared_magnitude
from numlens.analysis.overlap import GROUPS, Overlap, normal_scores, pattern_overlap
from numlens.analysis.transforms import fit_scales
from numlens.seeding import stable_hash
from numlens.steps import Inputs, Outputs
from numlens.steps.threads import in_threads
from numlens.storage import read_frame, write_frames

# The search fits many pooled probes, so it takes a sample of the layers and of the entities.
SEARCHED_LAYERS, POOLED_ENTITIES = 6, 1200


def measure_geometry(
    input: Inputs, output: Outputs, *, classes: dict[str, str], shuffles: int, seed: int
) -> None:
    activations = Activations(input["activations"])
    rows = activations.with_facts(read_frame(input["facts"]))
    rows = rows.iloc[
        np.argsort([stable_hash(seed, "geometry", e) for e in rows["entity_id"]], kind="stable")
    ]
    columns = ["a", "b", "layer", "cosine", "low", "high", "verdict", "n"]

    def search(layer: int) -> pd.DataFrame:
        samples = _magnitude_samples(activations, rows, layer)
        return search_layer(layer, samples, folds(classes), shuffles=shuffles, seed=seed)

    searched = in_threads(search, spaced_layers(activations.layers[-1], SEARCHED_LAYERS))
    write_frames(
        output,
        overlap=pd.DataFrame(_overlaps(activations, rows, list(classes)), columns=columns),
        shared_magnitude=shared_magnitude(searched),
    )


def _overlaps(
    activations: Activations, rows: pd.DataFrame, attributes: list[str]
) -> Iterator[dict]:
    """Use every entity that has both values: nothing is fitted or chosen, so no split is needed."""
    for a, b in combinations(attributes, 2):
        first = rows[rows["attribute"] == a].set_index("entity_id")
        second = rows[rows["attribute"] == b].set_index("entity_id")
        both = first.index[first.index.isin(second.index)]
        if len(both) >= GROUPS:
            work = partial(_overlap, activations, (first.loc[both], second.loc[both]))
            for layer, found in enumerate(in_threads(work, activations.layers)):
                yield {"a": a, "b": b, "layer": layer, "n": len(both)} | asdict(found)


def _overlap(activations: Activations, sides: Sequence[pd.DataFrame], layer: int) -> Overlap:
    return pattern_overlap(
        *(activations.states(layer, side) for side in sides),
        *(normal_scores(side["value"].to_numpy()) for side in sides),
    )


def _magnitude_samples(activations: Activations, rows: pd.DataFrame, layer: int) -> Layer:
    scales = fit_scales(rows, "quantile")
    samples: dict[str, dict] = {attribute: {} for attribute in scales}
    for (attribute, split), own in rows.groupby(["attribute", "split"]):
        if split != "test":
            own = own.head(max(100, POOLED_ENTITIES // len(scales)))
        values = own["value"].to_numpy() if split == "test" else scales[attribute](own["value"])
        samples[attribute][split] = activations.states(layer, own), values
    return samples

"""Do attributes overlap, and is there one direction for all magnitudes?"""

from collections.abc import Iterator
from dataclasses import asdict
from itertools import combinations

import numpy as np
import pandas as pd

from numlens.activations import Activations
from numlens.analysis.directions import spaced_layers
from numlens.analysis.magnitude import Layer, folds, shared_magnitude
from numlens.analysis.overlap import GROUPS, normal_scores, pattern_overlap
from numlens.analysis.transforms import fit_transform
from numlens.seeding import stable_hash
from numlens.steps import Inputs, Outputs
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
    samples = _magnitude_samples(activations, rows, list(classes))
    write_frames(
        output,
        overlap=pd.DataFrame(_overlaps(activations, rows, list(classes)), columns=columns),
        shared_magnitude=shared_magnitude(samples, folds(classes), shuffles=shuffles, seed=seed),
    )


def _overlaps(
    activations: Activations, rows: pd.DataFrame, attributes: list[str]
) -> Iterator[dict]:
    """Use every entity that has both values: nothing is fitted or chosen, so no split is needed."""
    for a, b in combinations(attributes, 2):
        first = rows[rows["attribute"] == a].set_index("entity_id")
        second = rows[rows["attribute"] == b].set_index("entity_id")
        both = first.index[first.index.isin(second.index)]
        sides = first.loc[both], second.loc[both]
        for layer in activations.layers if len(both) >= GROUPS else ():
            states = [activations.states(layer, side) for side in sides]
            found = pattern_overlap(
                *states, *(normal_scores(side["value"].to_numpy()) for side in sides)
            )
            yield {"a": a, "b": b, "layer": layer, "n": len(both)} | asdict(found)


def _magnitude_samples(
    activations: Activations, rows: pd.DataFrame, attributes: list[str]
) -> Iterator[tuple[int, Layer]]:
    parts = dict(list(rows.groupby(["attribute", "split"])))
    scales = {a: fit_transform(parts[a, "train"]["value"], "quantile") for a in attributes}
    for attribute in attributes:
        for split in ("train", "dev"):
            parts[attribute, split] = parts[attribute, split].head(
                max(100, POOLED_ENTITIES // len(attributes))
            )
    for layer in spaced_layers(activations.layers[-1], SEARCHED_LAYERS):
        samples: dict[str, dict] = {attribute: {} for attribute in attributes}
        for (attribute, split), own in parts.items():
            values = own["value"].to_numpy()
            scaled = values if split == "test" else scales[attribute](values)
            samples[attribute][split] = activations.states(layer, own), scaled
        yield layer, samples

"""Measure how attributes' directions overlap, and search for a shared magnitude direction."""

from collections.abc import Iterator
from dataclasses import asdict
from functools import partial
from itertools import combinations, islice
from typing import NamedTuple

import numpy as np
import pandas as pd

from numlens.analysis.directions import spaced_layers
from numlens.analysis.jackknife import GROUPS, PRODUCTS, Jackknife
from numlens.analysis.overlap import Overlap, judge_overlap, normal_scores
from numlens.analysis.threads import in_threads
from numlens.analysis.transforms import fit_scales
from numlens.arrays import Floats, Ints
from numlens.experiments.controls.magnitude import folds, search_layer, shared_magnitude
from numlens.paths import Inputs, Outputs
from numlens.seeding import stable_hash
from numlens.store.activations import Activations
from numlens.store.tables import read_frame, write_frames

# The search fits many pooled probes, so it takes a sample of the layers and of the entities.
SEARCHED_LAYERS, POOLED_ENTITIES = 6, 1200
# These bound the overlap's memory. Larger blocks would also fall out of the processor's cache.
PAIRS_AT_ONCE, BLOCK_FEATURES = 32, 512


def measure_geometry(
    input: Inputs, output: Outputs, *, classes: dict[str, str], shuffles: int, seed: int
) -> None:
    """Write each pair's overlap at every layer, and the search for a shared magnitude."""
    activations = Activations(input["activations"])
    rows = activations.with_facts(read_frame(input["facts"]))
    rows = rows.iloc[
        np.argsort([stable_hash(seed, "geometry", e) for e in rows["entity_id"]], kind="stable")
    ]
    columns = ["a", "b", "layer", "cosine", "low", "high", "verdict", "n", "direction", "t"]
    columns += ["noise_cosine", "t_beyond_noise"]
    sampled = _magnitude_rows(rows)

    def search(layer: int) -> pd.DataFrame:
        samples: dict[str, dict] = {attribute: {} for attribute in classes}
        for (attribute, split), sample in sampled.groupby(["attribute", "split"]):
            samples[attribute][split] = (
                activations.states(layer, sample),
                sample["value"].to_numpy(),
            )
        return search_layer(layer, samples, folds(classes), shuffles=shuffles, seed=seed)

    searched = in_threads(search, spaced_layers(activations.layers[-1], SEARCHED_LAYERS))
    write_frames(
        output,
        overlap=pd.DataFrame(_overlaps(activations, rows, list(classes)), columns=columns),
        shared_magnitude=shared_magnitude(searched),
    )


class _Pair(NamedTuple):
    a: str
    b: str
    rows: Ints  # (entities with both values, 2), in the saved states
    jackknife: Jackknife | None


def _pairs(rows: pd.DataFrame, attributes: list[str]) -> Iterator[_Pair]:
    for a, b in combinations(attributes, 2):
        first, second = (rows[rows["attribute"] == name] for name in (a, b))
        both = first.merge(second, on="entity_id", suffixes=("_a", "_b"), validate="one_to_one")
        if len(both) >= GROUPS:
            values = [normal_scores(both[name].to_numpy()) for name in ("value_a", "value_b")]
            jackknife = Jackknife.of(np.column_stack(values))
            yield _Pair(a, b, both[["row_a", "row_b"]].to_numpy(), jackknife)


def _overlaps(
    activations: Activations, rows: pd.DataFrame, attributes: list[str]
) -> Iterator[dict]:
    """Yield each pair's overlap at each layer, over all entities that have both values.

    Nothing is fitted or chosen, so no split is needed.
    """
    remaining = _pairs(rows, attributes)
    while pairs := list(islice(remaining, PAIRS_AT_ONCE)):
        by_layer = in_threads(partial(_layer_overlaps, activations, pairs), activations.layers)
        for pair, overlaps in zip(pairs, zip(*by_layer, strict=True), strict=True):
            for layer, overlap in enumerate(overlaps):
                keys = {"a": pair.a, "b": pair.b, "layer": layer, "n": len(pair.rows)}
                yield keys | _overlap_columns(overlap)


def _overlap_columns(overlap: Overlap) -> dict[str, object]:
    """Return an overlap's columns, with no cosine unless both attributes are clearly encoded.

    Otherwise the cosine is a ratio of noise, which can take any value.
    """
    cosines = {name: getattr(overlap, name) for name in ("cosine", "low", "high")}
    shown = {name: np.clip(c, -1, 1) if overlap.encoded else np.nan for name, c in cosines.items()}
    return asdict(overlap) | shown


def _layer_overlaps(activations: Activations, pairs: list[_Pair], layer: int) -> list[Overlap]:
    """Return each pair's overlap. A block of features is read and widened once for all pairs."""
    saved, products = activations.layer(layer), np.zeros((len(pairs), len(PRODUCTS), 1 + GROUPS))
    for start in range(0, saved.shape[1], BLOCK_FEATURES):
        block = np.array(saved[:, start : start + BLOCK_FEATURES], np.float32)
        for total, pair in zip(products, pairs, strict=True):
            if pair.jackknife:
                readers = (partial(_group_states, block, rows) for rows in pair.rows.T)
                total += pair.jackknife.products(*readers)
    return [
        judge_overlap(total, pair.jackknife.correlation) if pair.jackknife else Overlap()
        for total, pair in zip(products, pairs, strict=True)
    ]


def _group_states(states: Floats, rows: Ints, group: slice) -> Floats:
    return states[rows[group]]


def _magnitude_rows(rows: pd.DataFrame) -> pd.DataFrame:
    """Sample train and dev, and put their values on each attribute's quantile scale."""
    scales, parts = fit_scales(rows, "quantile"), []
    for (attribute, split), sample in rows.groupby(["attribute", "split"]):
        if split != "test":
            sample = sample.head(max(100, POOLED_ENTITIES // len(scales)))
            sample = sample.assign(value=scales[attribute](sample["value"]))
        parts.append(sample)
    return pd.concat(parts)

"""The overlap of each pair of attributes, as a study measures it from saved states."""

import numpy as np
import pytest

from numlens.analysis import pattern_overlap
from numlens.analysis.overlap import normal_scores
from numlens.experiments.controls import geometry
from numlens.seeding import stable_hash
from support.planted import SPLITS, Files, facts_of, save_states


def test_blocks_of_features_and_of_pairs_give_the_overlap_of_whole_states(
    rng, tmp_path, monkeypatch
):
    monkeypatch.setattr(geometry, "BLOCK_FEATURES", 16)
    monkeypatch.setattr(geometry, "PAIRS_AT_ONCE", 2)
    values = dict(zip("abc", rng.normal(size=(3, sum(SPLITS.values()))), strict=True))
    facts, known = facts_of(values), np.column_stack(list(values.values()))
    signal = np.tile(known @ rng.normal(size=(3, 40)), (3, 1))
    layers = (signal + rng.normal(size=(2, *signal.shape))).astype("f4")
    states = save_states(tmp_path / "states", facts[["entity_id", "attribute"]], layers)
    files = Files(tmp_path, activations=states).write(facts=facts)

    geometry.measure_geometry(files, files, classes=dict.fromkeys("abc", "x"), shuffles=3, seed=0)

    order = np.argsort([stable_hash(0, "geometry", e) for e in facts["entity_id"].unique()])
    overlaps = files.read("overlap")
    assert len(overlaps) == 3 * 2
    for row in overlaps.itertuples():
        pair = row.a, row.b
        expected = pattern_overlap(
            *(layers[row.layer][facts["attribute"] == name][order] for name in pair),
            *(normal_scores(values[name][order]) for name in pair),
        )
        assert (row.cosine, row.t) == pytest.approx((expected.cosine, expected.t), abs=1e-4)

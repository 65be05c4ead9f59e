"""Cross-validation by entity, on planted states."""

import numpy as np
import pandas as pd
import pytest

from numlens.analysis.correlations import partial_spearman
from numlens.data.facts import Source, build_facts
from numlens.experiments.probing import correlate, fit, measure
from numlens.experiments.probing.spec import EXPERIMENT
from numlens.experiments.probing.spelling import probe_spelling
from numlens.store.activations import layer_path
from numlens.store.records import write_record
from numlens.store.tables import read_frame, write_frame

ROWS, HIDDEN = 118, 40


def probe(folder, *, world, seed, signal, kind="pls", crossed=None):
    """Each state names its entity, so any leak between folds would pass for knowledge."""
    rng = np.random.default_rng(world)
    values, own = rng.normal(size=(ROWS, 2)), rng.normal(size=(ROWS, HIDDEN))
    own[:, 0] += signal * values[:, 0]
    names = [f"e{n}" for n in range(ROWS)]
    index = pd.DataFrame({"entity_id": names * 2, "attribute": np.repeat(["a", "b"], ROWS)})
    table = index.assign(name=names * 2, value=values.T.ravel())
    facts = build_facts(Source(table), None, dict.fromkeys(["train", "dev", "test"], 1000), seed)[0]
    tables = ["facts", "grid", "null", "audit", "resamples", "spelling", "spelling_readouts"]
    files = {t: folder / f"{t}.parquet" for t in [*tables, *EXPERIMENT.measures["probing"].tables]}
    files |= {"activations": folder, "probes": folder / "probes"}
    folder.mkdir()
    write_frame(files["facts"], facts)
    write_frame(folder / "index.parquet", index.reset_index(names="row"))
    write_record(folder / "meta.json", {"layers": 1, "hidden": HIDDEN}, "activations")
    np.save(layer_path(folder, 0), rng.normal(size=(2 * ROWS, HIDDEN)).astype("f4"))
    np.save(layer_path(folder, 1), np.vstack([own, own + 9 * rng.normal(size=HIDDEN)]).astype("f4"))
    how = {"draws": 200, "seed": seed, "cross_validate": crossed}
    fit.fit_probes(files, files, max_rank=4, transform="quantile", kind=kind)
    probe_spelling(files, files, transform="quantile", **how)
    correlate.correlate_probes(files, files, top_pairs=2, permutations=19, seed=seed)
    measure.summarise_probes(files, files, top_pairs=2, top_ranks=2, shuffles=19, **how)
    cells = read_frame(files["cross_attribute"]).set_index(["source", "target"])
    return cells, float(partial_spearman(own[:, 0], values[:, 0]))


@pytest.mark.parametrize("kind", ["pls", "ridge"])
def test_a_small_table_scores_every_entity_and_finds_what_is_planted(tmp_path, kind):
    cells, best = probe(tmp_path / "a", world=0, seed=0, signal=2, kind=kind)
    planted = cells.loc["a", "a"]
    assert cells["cross_validated"].all() and set(cells["n"]) == {ROWS}
    assert planted["shuffled_95"] < planted["low"] < planted["rho"] < best
    assert planted["rho"] > 0.55 and cells.loc[("b", "b"), "low"] < 0


def test_the_seed_moves_it_less_than_it_moves_one_split(tmp_path):
    def spread(crossed):
        how = {"world": 1, "signal": 1, "crossed": crossed}
        runs = (probe(tmp_path / f"{crossed}{seed}", seed=seed, **how)[0] for seed in range(5))
        return np.std([cells.loc[("a", "a"), "rho"] for cells in runs])

    assert spread(True) < 0.6 * spread(False)

"""Cross-validation by entity, on planted states."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression

from numlens.analysis.correlations import partial_spearman
from numlens.analysis.kinds import KINDS, Kind
from numlens.analysis.pls import PLSPath
from numlens.analysis.probes import load_probes
from numlens.data.facts import Source, build_facts
from numlens.errors import InputError
from numlens.experiments.probing import correlate, fit, measure
from numlens.experiments.probing.spelling import probe_spelling
from numlens.store.activations import layer_path
from numlens.store.records import write_record
from numlens.store.tables import read_frame, write_frame
from numlens.study.catalog import PARTS
from support.studies import study_with

ROWS, HIDDEN = 118, 40


def probe(folder, *, world, seed, signal, kind="pls", crossed=None):
    """Each state names its entity, so any leak between folds would pass for knowledge."""
    rng = np.random.default_rng(world)
    values, states = rng.normal(size=(ROWS, 2)), rng.normal(size=(ROWS, HIDDEN))
    states[:, 0] += signal * values[:, 0]
    names = [f"e{n}" for n in range(ROWS)]
    index = pd.DataFrame({"entity_id": names * 2, "attribute": np.repeat(["a", "b"], ROWS)})
    table = index.assign(name=names * 2, value=values.T.ravel())
    facts = build_facts(Source(table), None, dict.fromkeys(["train", "dev", "test"], 1000), seed)[0]
    tables = ["facts", "grid", "null", "cross_check", "resamples", "spelling", "spelling_readouts"]
    tables += ["covariates", "predicted"]
    files = {t: folder / f"{t}.parquet" for t in [*tables, *PARTS["probing"].tables]}
    files |= {"activations": folder, "probes": folder / "probes"}
    folder.mkdir()
    write_frame(files["facts"], facts)
    write_frame(files["covariates"], pd.DataFrame({"entity_id": names}))
    write_frame(folder / "index.parquet", index.reset_index(names="row"))
    write_record(folder / "meta.json", {"layers": 1, "hidden": HIDDEN}, "activations")
    np.save(layer_path(folder, 0), rng.normal(size=(2 * ROWS, HIDDEN)).astype("f4"))
    np.save(
        layer_path(folder, 1),
        np.vstack([states, states + 9 * rng.normal(size=HIDDEN)]).astype("f4"),
    )
    how = {"draws": 200, "seed": seed, "cross_validate": crossed}
    fit.fit_probes(files, files, max_rank=4, transform="quantile", kind=kind)
    probe_spelling(files, files, transform="quantile", **how)
    correlate.correlate_probes(files, files, top_pairs=2, permutations=19, seed=seed)
    measure.summarise_probes(files, files, top_pairs=2, top_ranks=2, shuffles=19, **how)
    cells = read_frame(files["cross_attribute"]).set_index(["source", "target"])
    return cells, float(partial_spearman(states[:, 0], values[:, 0]))


@pytest.mark.parametrize("kind", ["pls", "ridge"])
def test_a_small_table_scores_every_entity_and_finds_what_is_planted(tmp_path, kind):
    cells, best = probe(tmp_path / "a", world=0, seed=0, signal=2, kind=kind)
    planted = cells.loc["a", "a"]
    assert cells["cross_validated"].all() and set(cells["n"]) == {ROWS}
    assert planted["shuffled_95"] < planted["low"] < planted["rho"] < best
    assert planted["rho"] > 0.55 and cells.loc[("b", "b"), "low"] < 0


def test_every_entity_is_predicted_by_a_probe_that_never_saw_it(tmp_path):
    probe(tmp_path / "a", world=0, seed=0, signal=2)
    rows = read_frame(tmp_path / "a/predicted.parquet")
    rho = {a: partial_spearman(r["predicted"], r["value"]) for a, r in rows.groupby("attribute")}
    assert rows["predicted"].notna().all() and rho["a"] > 0.55 and rho["b"] < 0.2


def test_a_new_kind_of_probe_is_one_entry(tmp_path, monkeypatch):
    def fit_leading(states, values, max_rank):
        """Rank k is least squares on the first k features."""
        mean, offsets = states.mean(axis=0, dtype=float), values.mean(axis=0)
        weights = np.zeros((len(offsets), max_rank, HIDDEN))
        for k in range(1, max_rank + 1):
            weights[:, k - 1, :k] = np.linalg.lstsq((states - mean)[:, :k], values - offsets)[0].T
        pairs = zip(weights, offsets, strict=True)
        return [PLSPath(path, offset - path @ mean, max_rank, mean) for path, offset in pairs]

    def reference(train, values, new, rank, max_rank):
        return LinearRegression().fit(train[:, :rank], values).predict(new[:, :rank])

    with pytest.raises(InputError, match="'leading' is not one of"):
        study_with(probes={"kind": "leading"})
    monkeypatch.setitem(KINDS, "leading", Kind(fit_leading, reference, nested=True))
    kind = study_with(probes={"kind": "leading"}).config.probes.kind

    cells, best = probe(tmp_path / "a", world=0, seed=0, signal=2, kind=kind, crossed=False)

    saved = load_probes(tmp_path / "a/probes/a.npz")
    assert saved.kind == "leading"
    assert np.count_nonzero(saved.weights[1], axis=1).tolist() == [1, 2, 3, 4]
    assert 0.5 < cells.loc[("a", "a"), "low"] < best < cells.loc[("a", "a"), "high"]


def test_the_seed_moves_it_less_than_it_moves_one_split(tmp_path):
    def spread(crossed):
        how = {"world": 1, "signal": 1, "crossed": crossed}
        runs = (probe(tmp_path / f"{crossed}{seed}", seed=seed, **how)[0] for seed in range(5))
        return np.std([cells.loc[("a", "a"), "rho"] for cells in runs])

    assert spread(True) < 0.6 * spread(False)

"""Fitting probes and correlating their predictions."""

from collections.abc import Iterator
from itertools import permutations

import numpy as np
import pandas as pd
import pingouin
from ikpls.numpy import PLS
from sklearn.cross_decomposition import PLSRegression

from numlens.analysis import fit_pls
from numlens.analysis.pls import fit_pls_many, standardise
from numlens.arrays import Floats
from numlens.experiments.probing.grid import MEASURES, RankedPredictions, layer_grid, pair_rows
from timing import Row, in_turns, shares, speedup, timed

RANKS, SHUFFLES = 50, 20


def pls() -> Iterator[Row]:
    rng = np.random.default_rng(0)
    factors = rng.normal(size=(1000, 64))
    states = (factors @ rng.normal(size=(64, 4096)) + rng.normal(size=(1000, 4096))).astype("f4")
    values = factors[:, 0] + rng.normal(size=1000)
    shuffled = rng.permuted(np.tile(values, (SHUFFLES, 1)), axis=1).T

    def kernel_pls(target: Floats) -> PLS:
        return PLS(dtype=np.float64).fit(states, target, RANKS)

    features = standardise(states)[0]
    (ours, path), (theirs, fit), (scaling, _), (gram, _) = in_turns(
        lambda: fit_pls(states, values, RANKS),
        lambda: kernel_pls(values),
        lambda: standardise(states),
        lambda: features @ features.T,
        rounds=20,
    )
    np.testing.assert_allclose(path.predict(states), fit.predict(states)[:, :, 0].T, atol=1e-5)
    work = "PLS, 50 ranks, 1,000 × 4,096"
    yield speedup(work, "ikpls, float64", ours=ours, theirs=theirs)

    theirs, fits = timed(lambda: [PLSRegression(k + 1).fit(states, values) for k in range(RANKS)])
    expected = np.column_stack([fit.predict(states) for fit in fits])
    np.testing.assert_allclose(path.predict(states), expected, atol=1e-5)
    yield speedup("", "scikit-learn, refitted per rank", ours=ours, theirs=theirs)
    yield shares({"the Gram matrix": gram / ours, "standardising": scaling / ours}, "components")

    (ours, paths), (theirs, fits) = in_turns(
        lambda: fit_pls_many(states, shuffled, RANKS),
        lambda: [kernel_pls(target) for target in shuffled.T],
        rounds=3,
    )
    for path, fit in zip(paths, fits, strict=True):
        np.testing.assert_allclose(path.predict(states), fit.predict(states)[:, :, 0].T, atol=1e-5)
    work = f"The same for {SHUFFLES} shuffled targets"
    yield speedup(work, "ikpls, float64", ours=ours, theirs=theirs)


def grid() -> Iterator[Row]:
    rng, attributes, n = np.random.default_rng(0), list("abcde"), 777
    test = pd.MultiIndex.from_product([attributes, range(n)], names=["attribute", "entity_id"])
    values = rng.normal(size=len(test))
    predicted = {a: values[:, None] + rng.normal(size=(len(test), RANKS)) for a in attributes}
    rows = {a: slice(i * n, (i + 1) * n) for i, a in enumerate(attributes)}

    def one_cell(source: str, target: str, rank: int) -> list[float]:
        on_source, on_target = (predicted[source][rows[a], rank] for a in (source, target))
        columns = {"ps": on_source, "pt": on_target, "s": values[rows[source]]}
        data = pd.DataFrame(columns | {"t": values[rows[target]]})
        results = (
            pingouin.corr(data["pt"], data["t"], method="spearman"),
            pingouin.partial_corr(data, "ps", "s", "t", method="spearman"),
            pingouin.partial_corr(data, "pt", "t", "s", method="spearman"),
        )
        return [result["r"].item() for result in results]

    frame = test.to_frame(index=False)
    ours, table = timed(
        lambda: layer_grid(RankedPredictions(predicted), values, pair_rows(frame)), repeats=3
    )
    cells = [(s, t, rank) for s, t in permutations(attributes, 2) for rank in range(RANKS)]
    theirs, expected = timed(lambda: [one_cell(*cell) for cell in cells])

    np.testing.assert_allclose(table.query("source != target")[MEASURES], expected, atol=1e-10)
    work = "Grid, one layer, 5 attributes, 777 entities"
    yield speedup(work, "A pingouin loop", ours=ours, theirs=theirs)

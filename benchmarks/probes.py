"""Fitting probes and correlating their predictions."""

from collections.abc import Iterator
from itertools import permutations

import numpy as np
import pandas as pd
import pingouin
from sklearn.cross_decomposition import PLSRegression

from numlens.analysis import fit_pls
from numlens.analysis.grid import MEASURES, layer_grid, pair_rows
from timing import Result, timed

RANKS = 50


def pls() -> Iterator[Result]:
    rng = np.random.default_rng(0)
    factors = rng.normal(size=(1000, 64))
    states = (factors @ rng.normal(size=(64, 4096)) + rng.normal(size=(1000, 4096))).astype("f4")
    values = factors[:, 0] + rng.normal(size=1000)

    ours, path = timed(lambda: fit_pls(states, values, RANKS), repeats=3)
    theirs, fits = timed(lambda: [PLSRegression(k + 1).fit(states, values) for k in range(RANKS)])

    expected = np.column_stack([fit.predict(states) for fit in fits])
    np.testing.assert_allclose(path.predict(states), expected, atol=1e-5)
    yield Result(
        "PLS, 50 ranks, 1,000 × 4,096", "scikit-learn, refitted per rank", ours, theirs, 200
    )


def grid() -> Iterator[Result]:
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
    ours, table = timed(lambda: layer_grid(predicted, values, pair_rows(frame)), repeats=3)
    cells = [(s, t, rank) for s, t in permutations(attributes, 2) for rank in range(RANKS)]
    theirs, expected = timed(lambda: [one_cell(*cell) for cell in cells])

    np.testing.assert_allclose(table.query("source != target")[MEASURES], expected, atol=1e-10)
    yield Result("Grid, one layer, 5 attributes, 777 entities", "a pingouin loop", ours, theirs, 60)

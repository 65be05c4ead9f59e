"""How the attributes correlate in the data itself. Takagi et al., Figures 2 and 7."""

from collections.abc import Mapping
from itertools import combinations

import numpy as np
import pandas as pd
from scipy.special import ndtri

from numlens.analysis.correlations import p_value, partial_spearman, rank_influences
from numlens.analysis.resampling import MOST_RERANKED, Bootstrap, Estimate
from numlens.analysis.significance import holm
from numlens.paths import Inputs, Outputs
from numlens.seeding import generator
from numlens.store.tables import read_frame, write_frames


def natural_correlations(
    facts: pd.DataFrame, classes: Mapping[str, str], *, draws: int = 1000, seed: int = 0
) -> pd.DataFrame:
    """Correlate each pair of one class, on the test entities and on all that have both.

    `classes` maps each attribute to its class.
    """
    rows = []
    for sample, part in (("test", facts[facts["split"] == "test"]), ("all", facts)):
        wide = part.pivot(index="entity_id", columns="attribute", values="value")
        for a, b in combinations(classes, 2):
            both = wide[[a, b]].dropna()
            if classes[a] == classes[b] or len(both):
                rho, low, high = _correlate(both, draws, generator(seed, "natural", sample, a, b))
                rows.append(
                    (sample, a, b, rho, float(p_value(rho, len(both))), len(both), low, high)
                )
    table = pd.DataFrame(rows, columns=["sample", "a", "b", "rho", "p", "n", "low", "high"])
    return table.assign(p_holm=table.groupby("sample")["p"].transform(holm))


def _correlate(both: pd.DataFrame, draws: int, rng: np.random.Generator) -> Estimate:
    a, b = both.to_numpy().T
    if len(both) <= MOST_RERANKED:
        return Bootstrap(both.index, draws, rng).spearman(both.index, a, b).estimate()
    # The `all` sample can be a whole table, whose resamples would only draw a normal curve.
    if np.isnan(rho := partial_spearman(a, b)):
        return Estimate()
    margin = ndtri(0.975) * np.linalg.norm(rank_influences(a, b))
    return Estimate(rho, max(rho - margin, -1), min(rho + margin, 1))


def correlate_facts(
    input: Inputs, output: Outputs, *, classes: dict[str, str], draws: int, seed: int
) -> None:
    table = natural_correlations(read_frame(input["facts"]), classes, draws=draws, seed=seed)
    write_frames(output, natural_correlations=table)

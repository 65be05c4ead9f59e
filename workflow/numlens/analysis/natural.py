"""How the attributes correlate in the data itself. Takagi et al., Figures 2 and 7."""

from collections.abc import Mapping
from itertools import combinations

import pandas as pd

from numlens.analysis.correlations import p_value, partial_spearman


def natural_correlations(facts: pd.DataFrame, classes: Mapping[str, str]) -> pd.DataFrame:
    """Correlate each pair of one class, on the test entities and on all that have both.

    `classes` maps each attribute to its class.
    """
    rows = []
    for sample, part in (("test", facts[facts["split"] == "test"]), ("all", facts)):
        wide = part.pivot(index="entity_id", columns="attribute", values="value")
        for a, b in combinations(classes, 2):
            both = wide[[a, b]].dropna()
            if classes[a] == classes[b] or len(both):
                rho = partial_spearman(both[a], both[b])
                rows.append((sample, a, b, rho, float(p_value(rho, len(both))), len(both)))
    return pd.DataFrame(rows, columns=["sample", "a", "b", "rho", "p", "n"])

"""Rank attention heads by gradient estimates of their patching effect."""

import numpy as np
import pandas as pd

LEAST_GAP = 0.1  # in log-odds


def head_ranking(trials: pd.DataFrame, layers: int) -> pd.DataFrame:
    """Return layer, head and the `estimate` of its effect on the training pairs, best first."""
    gradients = trials[(trials["trial"] == "gradient") & trials["pair"].isin(gaps(trials).index)]
    total = np.sum(gradients["estimates"].tolist(), axis=0) if len(gradients) else np.zeros(0)
    layer, head = np.divmod(np.arange(total.size), max(1, total.size // layers))
    table = pd.DataFrame(
        {
            "layer": layer,
            "head": head,
            "estimate": total / (gaps(trials)[gradients["pair"]].sum() or 1),
        }
    )
    return table.sort_values("estimate", ascending=False, kind="stable")


def gaps(trials: pd.DataFrame) -> pd.Series:
    """Return each pair's unpatched high-minus-low margin, if above LEAST_GAP.

    An answer that came after reasoning may have moved, though the direct answer's odds did not.
    """
    plain = trials[trials["trial"] == "none"].set_index("pair")
    gap = plain.loc[plain["arm"] == "high", "margin"] - plain.loc[plain["arm"] == "low", "margin"]
    return gap[gap > LEAST_GAP]

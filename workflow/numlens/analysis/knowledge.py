"""Whether a model knows a value."""

import numpy as np
import pandas as pd

from numlens.analysis.transforms import Transform

KNOWN_WITHIN = 0.1  # on the quantile scale


def knows(output: pd.Series, *, truth: pd.Series, quantile: Transform) -> pd.Series:
    """Say whether each answer lies near the truth. An unparsed answer does not.

    `output` and `truth` are in the attribute's unit, and are compared on its `quantile` scale.
    """
    return pd.Series(np.abs(quantile(output) - quantile(truth)) <= KNOWN_WITHIN, output.index)

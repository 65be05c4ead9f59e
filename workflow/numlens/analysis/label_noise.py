"""The overlap and contamination that label noise alone gives two separately stored attributes.

A label rarely equals what the model knows. Controlling for a noisy label leaves residual
confounding, so a correlated attribute seems to contribute.
"""

import numpy as np

RELIABILITY = 0.9  # the assumed share of a label's variance that is not noise


def noise_cosine(r: float, reliability: float = RELIABILITY) -> float:
    """Return the cosine of two orthogonal patterns, regressed on labels that correlate at r."""
    if abs(r) >= reliability:
        return float(np.sign(r))
    on_itself, on_the_other = reliability - r**2, r * (1 - reliability)
    return 2 * on_itself * on_the_other / (on_itself**2 + on_the_other**2)


def noise_contamination(*, with_source: float, natural: float) -> float:
    """Return the contamination of a probe that reads nothing but its own attribute.

    `with_source` is its r with that attribute, on the target's prompts, and `natural` the r of the
    two labels.
    """
    left = np.sqrt((1 - with_source**2) * (1 - natural**2))
    leak = with_source * natural * (1 / RELIABILITY - 1)
    return float(np.clip(leak / left, -1, 1)) if left > 0 else np.nan

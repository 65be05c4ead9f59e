"""What a probe scores without the model's knowledge."""

from collections.abc import Sequence

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import Ridge

from numlens.arrays import Floats

PENALTIES = (0.1, 0.3, 1, 3, 10, 30, 100)


def spelling_readout(
    train: tuple[Sequence[str], Floats], dev: tuple[Sequence[str], Floats], names: Sequence[str]
) -> Floats:
    """Predict from runs of one to four letters, by ridge regression tuned on dev.

    `train` and `dev` are names with their values.
    """
    letters = TfidfVectorizer(analyzer="char_wb", ngram_range=(1, 4), sublinear_tf=True)
    features, held_out = letters.fit_transform(train[0]), letters.transform(dev[0])
    fits = [Ridge(penalty).fit(features, train[1]) for penalty in PENALTIES]
    best = fits[np.argmax([fit.score(held_out, dev[1]) for fit in fits])]
    return best.predict(letters.transform(names))

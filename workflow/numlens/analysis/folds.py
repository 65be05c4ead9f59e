"""Cross-validation by entity, for a table too small to spare a test set."""

import pandas as pd

from numlens.arrays import Ints
from numlens.limits import FEW_TESTED, FEW_TRAINED, OWN_SPLIT
from numlens.seeding import hashes, lottery

FOLDS, REPEATS = 5, 2
# Each entity is both fitted on and scored, which near zero doubles the variance of a correlation.
# So intervals and tests count half of the entities.
EFFECTIVE_SHARE = 0.5


def is_wanted(facts: pd.DataFrame, asked: bool | None) -> bool:
    """Say whether to cross-validate.

    Unless `asked` decides, that is where an attribute uses all its entities and has too few. A
    split that came with the table is kept.
    """
    counts = pd.crosstab(facts["attribute"], facts["split"]).reindex(
        columns=["train", "test", "unused"], fill_value=0
    )
    few = (counts["test"] < FEW_TESTED) | (counts["train"] < FEW_TRAINED)
    small = few & (counts["unused"] == 0)
    return bool(small.any()) and OWN_SPLIT not in facts if asked is None else asked


def fold_of(entities: pd.Series, seed: int, repeat: int) -> Ints:
    """Return each row's fold. All the rows of an entity share one."""
    names = entities.unique()
    order = names[lottery(hashes(seed, names), seed, "folds", repeat)]
    return pd.Index(order).get_indexer(entities) % FOLDS

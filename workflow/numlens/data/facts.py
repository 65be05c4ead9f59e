"""Combine the fit and test sources into one table of facts with splits."""

from dataclasses import dataclass, field

import pandas as pd

from numlens.data.splits import (
    DROP_COLUMNS,
    FACT_COLUMNS,
    Sizes,
    add_test,
    divide,
    drop_namesakes,
    limit,
)
from numlens.limits import OWN_SPLIT

TEST_OR_NOT = {True: "test", False: "unused"}


@dataclass(frozen=True)
class Source:
    """Facts as a source gives them: entity_id, name, attribute, value.

    A `testable` column, where there is one, keeps the other rows out of the test split. An
    `own_split` column takes the place of the random one.
    """

    facts: pd.DataFrame
    # The corpus comes divided by its `part` column, and keeps its namesakes.
    is_corpus: bool = False
    dropped: pd.DataFrame = field(default_factory=lambda: pd.DataFrame(columns=DROP_COLUMNS))
    covariates: pd.DataFrame = field(default_factory=pd.DataFrame)  # indexed by entity_id


def build_facts(
    fit: Source, test: Source | None, sizes: Sizes, seed: int
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the facts with their splits, and what was dropped or kept out of test.

    With no `test`, the one source supplies all three splits.
    """
    facts, dropped = _without_namesakes(fit)
    fit_sizes = {split: sizes[split] for split in ("train", "dev")}
    if test is not None:
        facts = limit(_fit_splits(facts, fit, fit_sizes, seed), fit_sizes, seed)
        candidates, test_dropped = _without_namesakes(test)
        is_test = pd.Series(candidates.get(OWN_SPLIT, "test"), candidates.index) == "test"
        candidates = _only_testable(candidates.assign(split=is_test.map(TEST_OR_NOT)))
        facts, excluded = add_test(facts, candidates, sizes, seed)
        dropped += [*test_dropped, excluded]
    elif fit.is_corpus:
        trained = facts["entity_id"].isin(facts.loc[facts["part"] == "train", "entity_id"])
        held_out = facts["part"] == "global_dev"
        facts = facts.assign(split=facts["part"].mask(trained & (facts["part"] == "dev"), "unused"))
        fitted = limit(facts[~held_out], fit_sizes, seed)
        facts, excluded = add_test(fitted, facts[held_out].assign(split="test"), sizes, seed)
        dropped.append(excluded)
    elif OWN_SPLIT in facts:
        facts = limit(facts.assign(split=facts[OWN_SPLIT]), sizes, seed)
    else:
        facts = limit(_only_testable(divide(facts, sizes, seed)), sizes, seed)
    facts = facts.sort_values(["attribute", "entity_id"], ignore_index=True)
    facts = facts[FACT_COLUMNS + [OWN_SPLIT] * (OWN_SPLIT in facts)]
    return facts, pd.concat(dropped, ignore_index=True).drop_duplicates().astype(str)


def _fit_splits(facts: pd.DataFrame, source: Source, sizes: Sizes, seed: int) -> pd.DataFrame:
    if source.is_corpus:
        return facts.assign(split=facts["part"].replace("global_dev", "dev"))
    if OWN_SPLIT in facts:
        return facts.assign(split=facts[OWN_SPLIT].replace("test", "unused"))
    return divide(facts, sizes, seed)


def _without_namesakes(source: Source) -> tuple[pd.DataFrame, list[pd.DataFrame]]:
    if source.is_corpus:
        return source.facts, [source.dropped]
    kept, namesakes = drop_namesakes(source.facts)
    return kept, [source.dropped, namesakes]


def _only_testable(facts: pd.DataFrame) -> pd.DataFrame:
    if "testable" not in facts:
        return facts
    barred = (facts["split"] == "test") & ~facts["testable"]
    return facts.assign(split=facts["split"].mask(barred, "unused"))

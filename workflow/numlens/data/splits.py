"""Split into train, dev and test, with no shared entity or name."""

import unicodedata
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from numlens.errors import InputError
from numlens.limits import MIN_ENTITIES, OWN_SPLIT
from numlens.seeding import stable_hash

SPLITS = ("train", "dev", "test")
FACT_COLUMNS = ["entity_id", "name", "attribute", "value", "split"]
DROP_COLUMNS = ["entity_id", "name", "attribute", "reason"]

Sizes = Mapping[str, int]


def name_keys(names: pd.Series) -> pd.Series:
    """Normalise names for comparison."""
    return names.map(lambda name: " ".join(unicodedata.normalize("NFKC", name).casefold().split()))


def drop_namesakes(facts: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the facts kept, and those dropped because entities share a name."""
    shared = facts.groupby(name_keys(facts["name"]))["entity_id"].transform("nunique") > 1
    return facts[~shared], facts[shared].assign(reason="namesake")[DROP_COLUMNS]


def divide(facts: pd.DataFrame, sizes: Sizes, seed: int) -> pd.DataFrame:
    """Assign each entity to a split, in the proportions of `sizes`.

    The draw is stratified by pattern of available attributes, so that every kind of entity
    reaches every split.
    """
    entities = _shuffled(facts, seed)
    patterns = entities.groupby("pattern")
    # A random offset keeps patterns of one or two entities from all landing in the first split.
    offset = entities["pattern"].map(lambda pattern: stable_hash(seed, pattern) % 1000 / 1000)
    place = (patterns.cumcount() + offset) / patterns["pattern"].transform("size")
    names = [split for split in SPLITS if split in sizes]
    edges = np.cumsum([sizes[split] for split in names]) / sum(sizes.values())
    split = pd.Series(np.array(names)[np.searchsorted(edges, place, side="right")], entities.index)
    return facts.assign(split=facts["entity_id"].map(split))


def limit(facts: pd.DataFrame, sizes: Sizes, seed: int) -> pd.DataFrame:
    """Cap each attribute's splits at `sizes`, marking the excess as unused.

    All attributes draw from one queue, so that they keep the same entities wherever they can.
    The fullest patterns go first and take turns.
    """
    facts = facts.reset_index(drop=True)
    for split, size in sizes.items():
        part = facts[facts["split"] == split]
        if part.empty:
            continue
        queue = _shuffled(part, seed)
        sets = {pattern: set(pattern.split("|")) for pattern in queue["pattern"].unique()}
        partial = {
            pattern: any(attributes < other for other in sets.values())
            for pattern, attributes in sets.items()
        }
        queue = queue.assign(
            partial=queue["pattern"].map(partial), turn=queue.groupby("pattern").cumcount()
        )
        queue = queue.sort_values(["partial", "turn"], kind="stable")
        place = part["entity_id"].map(pd.Series(np.arange(len(queue)), queue.index))
        facts.loc[part.index[place.groupby(part["attribute"]).rank() > size], "split"] = "unused"
    return facts


def add_test(
    fit: pd.DataFrame, test: pd.DataFrame, sizes: Sizes, seed: int
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Join a second source to split facts. Return all facts, and those kept out of test."""
    seen = fit[fit["split"].isin(["train", "dev"])]
    by_id = test["entity_id"].isin(seen["entity_id"])
    by_name = name_keys(test["name"]).isin(name_keys(seen["name"]))
    leaked = (by_id | by_name) & (test["split"] == "test")
    reason = np.where(by_id, "id is in train or dev", "name is in train or dev")
    excluded = test.assign(reason=reason)[leaked][DROP_COLUMNS]
    test = limit(
        test.assign(split=test["split"].mask(leaked, "unused")), {"test": sizes["test"]}, seed
    )
    # Where both sources state a fact, the one in use stays.
    both = pd.concat([fit, test], ignore_index=True)
    both = both.sort_values("split", key=lambda split: split == "unused", kind="stable")
    return both.drop_duplicates(["entity_id", "attribute"]), excluded


def count_splits(facts: pd.DataFrame, attributes: Sequence[str]) -> pd.DataFrame:
    """Return the entities per attribute (rows) and split (columns)."""
    counts = facts.groupby(["attribute", "split"]).size().unstack(fill_value=0)
    return counts.reindex(index=attributes, columns=[*SPLITS, "unused"], fill_value=0)


def require_enough(facts: pd.DataFrame, attributes: Sequence[str], dropped: pd.DataFrame) -> None:
    """Raise one error that lists every attribute which a probe cannot be fitted or scored on."""
    problems = []
    for attribute, counts in count_splits(facts, attributes).iterrows():
        its_facts = facts[facts["attribute"] == attribute]
        distinct = its_facts[its_facts["split"] != "unused"].groupby("split")["value"].nunique()
        if short := [
            f"{counts[split]} {split}" for split in SPLITS if counts[split] < MIN_ENTITIES
        ]:
            lost = dropped.loc[dropped["attribute"] == attribute, "reason"].value_counts()
            why = "".join(f"; {count} left out: {reason}" for reason, count in lost.items())
            problems.append(f"{attribute}: only {', '.join(short)} entities{why}.")
        elif distinct.min() == 1:
            problems.append(f"{attribute}: every {distinct.idxmin()} entity has the same value.")
    if problems:
        how = "move rows between the values of the column `split`"
        how = how if OWN_SPLIT in facts else "balance `data.sizes`"
        raise InputError(
            "\n".join(problems) + f"\nEach split needs {MIN_ENTITIES} entities whose values vary. "
            f"Add rows, {how}, or remove the attribute from `attributes`."
        )


def _shuffled(facts: pd.DataFrame, seed: int) -> pd.DataFrame:
    """Return each entity's attribute pattern, shuffled independently of row order."""
    held: dict[str, list[str]] = {}
    for entity, attribute in zip(facts["entity_id"], facts["attribute"], strict=True):
        held.setdefault(entity, []).append(attribute)
    order = sorted(held, key=lambda entity: stable_hash(seed, "split", entity))
    patterns = ["|".join(sorted(held[entity])) for entity in order]
    return pd.DataFrame({"pattern": patterns}, index=order, dtype=object)

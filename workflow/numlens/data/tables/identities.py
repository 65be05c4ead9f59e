"""Resolve table rows into entities, merging duplicates."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass, field

import pandas as pd

from numlens.data.splits import DROP_COLUMNS
from numlens.data.tables.cells import ITEM, clean_text, without_notes
from numlens.data.tables.headers import Rows
from numlens.data.tables.plausibility import Values, summary_rows
from numlens.errors import InputError

logger = logging.getLogger(__name__)

COLUMNS = ["entity_id", "name", "attribute", "value"]


@dataclass
class _Entity:
    row: int
    name: str
    values: dict[str, float] = field(default_factory=dict)
    disputed: set[str] = field(default_factory=set)


def entity_facts(
    rows: Rows, values: Mapping[str, Values], *, long: bool
) -> tuple[pd.DataFrame, pd.DataFrame, dict[int, str]]:
    """Return the facts, those left out, and the entity of each row that is in use.

    In `long` form an entity has a row for each value.
    """
    used = [number for number in rows if any(number in column for column in values.values())]
    names = {number: without_notes(rows[number]["name"], "name") for number in used}
    ids = {number: text for number in used if (text := clean_text(rows[number].get("id")))}
    summaries = set(summary_rows(names, list(values.values()), ids))
    totals = {names[row] for row in summaries if long}  # which come again for each attribute
    entities, entity_of_row = dict[str, _Entity](), dict[int, str]()
    dropped, seen = list[tuple[str, ...]](), dict[tuple[object, ...], int]()
    for number, name in names.items():
        row_values = {key: column[number] for key, column in values.items() if number in column}
        given = ids.get(number, "")
        item = ITEM.fullmatch(given)
        identity = item[1] if item else given or name
        if not name:
            raise InputError(f"row {number} has values and no name.")
        unlabelled = (bare := ITEM.fullmatch(name)) and (not item or bare[1] == item[1])
        if number in summaries or name in totals or unlabelled:
            reason = "an item id with no label" if unlabelled else "a summary of other rows"
            dropped += [(identity, name, attribute, reason) for attribute in row_values]
        elif (content := (identity, name, *row_values.items())) in seen:
            entity_of_row[number] = entity_of_row[seen[content]]
        else:
            seen[content] = number
            # The query service repeats an item's row for each of its values.
            exported = bool(item) and given != identity
            if earlier := entities.get(identity):
                continues = earlier.name == name and (
                    exported or (long and not set(row_values) & set(earlier.values))
                )
                if given and not continues:
                    raise InputError(
                        f"rows {earlier.row} and {number} differ but share the id {identity!r}."
                    )
                identity = identity if continues else f"{name} (row {number})"
            entity = entities.setdefault(identity, _Entity(number, name))
            entity_of_row[number] = identity
            entity.disputed |= {
                key
                for key in row_values
                if entity.values.setdefault(key, row_values[key]) != row_values[key]
            }
    if not entities:
        raise InputError("no row below the header has both a name and a value.")
    logger.info("Read %d entities from the %d rows that have a value", len(entities), len(used))
    facts = []
    for key, entity in entities.items():
        dropped += [(key, entity.name, a, "conflicting values") for a in sorted(entity.disputed)]
        kept = [a for a in values if a in entity.values and a not in entity.disputed]
        facts += [(key, entity.name, a, entity.values[a]) for a in kept]
    left_out = pd.DataFrame(dropped, columns=DROP_COLUMNS)
    return pd.DataFrame(facts, columns=COLUMNS), left_out, entity_of_row

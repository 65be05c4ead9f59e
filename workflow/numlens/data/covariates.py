"""Covariates: what a source says of its entities, beside the attributes that are asked about."""

from collections.abc import Sequence

import pandas as pd

from numlens.data.facts import Source
from numlens.errors import InputError

FAME = ("sitelinks", "article_length")  # as a crawl and the corpus measure it


def fame_in(facts: pd.DataFrame) -> pd.DataFrame:
    """Return the measure of fame that a crawl or the corpus has for each entity."""
    return facts.groupby("entity_id")[[name for name in FAME if name in facts]].max().astype(float)


def covariate_table(
    facts: pd.DataFrame, fit: Source, test: Source, listed: Sequence[str]
) -> pd.DataFrame:
    """Return a row for each entity in use, with the `listed` covariates and any of fame.

    A covariate must tell the test entities apart, as results are split by it there.
    """
    used = facts.loc[facts["split"] != "unused", "entity_id"].unique()
    tested = facts.loc[facts["split"] == "test", "entity_id"].unique()
    table = pd.DataFrame(index=pd.Index(used, name="entity_id"))
    for name in dict.fromkeys([*listed, *test.covariates]):
        if name not in test.covariates:
            raise InputError(
                f"`data.covariates`: the test entities' source has no column {name}. Correct the "
                "name, or give its header in `data.columns`."
            )
        column = _joined(test.covariates[name].reindex(tested), fit.covariates.get(name), name)
        if not (fault := _fault(column.reindex(used), column.reindex(tested))):
            table[name] = column
        elif name in listed:
            raise InputError(f"`data.covariates`: the column {name} {fault}.")
    return table.reset_index()


def _joined(of_test: pd.Series, of_fit: pd.Series | None, name: str) -> pd.Series:
    """Take each entity's value from its own source, as two tables' ids may overlap."""
    if of_fit is None:
        return of_test
    if pd.api.types.is_numeric_dtype(of_test) != pd.api.types.is_numeric_dtype(of_fit):
        raise InputError(f"The column {name} holds numbers in one table, and text in the other.")
    return pd.concat([of_test, of_fit.drop(of_test.index, errors="ignore")])


def _fault(in_use: pd.Series, in_test: pd.Series) -> str:
    if in_test.nunique(dropna=False) == 1:
        where = "on every row" if in_use.nunique(dropna=False) == 1 else "for every test entity"
        return f"is constant: it is the same {where}. Leave it out"
    if not pd.api.types.is_numeric_dtype(in_use) and in_use.nunique() > in_use.count() / 2:
        return (
            "is different on every row, or on most, and so makes no groups. If it holds numbers, "
            "write them without signs or units"
        )
    return ""

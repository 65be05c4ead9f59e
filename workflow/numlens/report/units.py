"""Effects in the attribute's own unit, from tables that hold the model's answers."""

from collections.abc import Mapping

import pandas as pd

from numlens.vocabulary import in_unit

STEERED = ["model", "source", "target", "direction"]


def with_units(table: pd.DataFrame, units: Mapping[str, str]) -> pd.DataFrame:
    """Add the unit of the attribute that each row asks about, if it asks about one."""
    asked = table.get("target", table.get("attribute"))
    return table if asked is None else table.assign(unit=[units.get(name, "") for name in asked])


def steered_answers(doses: pd.DataFrame) -> pd.DataFrame:
    """Word the median answer at each curve's lowest dose and at its highest."""
    rows = [
        (*key, _from_to(curve.sort_values("dose")["median_answer"].iloc[[0, -1]], curve))
        for key, curve in doses.groupby(STEERED, sort=False)
    ]
    return pd.DataFrame(rows, columns=[*STEERED, "answers"]).astype(dict.fromkeys(STEERED, str))


def pulled_answers(answers: pd.DataFrame) -> pd.DataFrame:
    """Word the median answer after an attribute's low examples and after its high ones."""
    keys, alike = ["model", "attribute"], answers[answers["examples"] == answers["attribute"]]
    rows = [
        (*key, _from_to(asked.groupby("arm")["output"].median().reindex(["low", "high"]), asked))
        for key, asked in alike.groupby(keys, sort=False)
    ]
    return pd.DataFrame(rows, columns=[*keys, "answers"]).astype(dict.fromkeys(keys, str))


def _from_to(ends: pd.Series, rows: pd.DataFrame) -> str | None:
    unit = rows["unit"].iloc[0] if "unit" in rows else ""
    return None if ends.isna().any() else in_unit(ends.tolist(), unit)

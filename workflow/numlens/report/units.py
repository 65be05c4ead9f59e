"""Effects in the attribute's own unit, from tables that hold the model's answers."""

import pandas as pd

from numlens.vocabulary import in_unit

STEERED = ["model", "source", "target", "direction"]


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

"""What a study found, in sentences made from its tables."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

import pandas as pd

from numlens.limits import FEW_UNFORCED
from numlens.vocabulary import main_rows

Tables = Mapping[str, pd.DataFrame]
Writer = Callable[[Tables], Iterable[str]]  # is given one model's rows
Across = Mapping[str, Sequence[str]]  # a table and a column, under the words for their mean


def claim(tables: Tables, id: str) -> pd.Series:
    """Return the model's row of `claims` with this id."""
    return tables["claims"].set_index("id").loc[id]


def within_reach(claims: pd.DataFrame, attributes: Iterable[str]) -> pd.DataFrame:
    """Leave out the claims about attributes that a study does not have."""
    studied = set(attributes)
    return claims.loc[[set(about.split()) <= studied for about in claims["about"]]]


def on_the_verdicts(tables: Tables) -> Iterator[str]:
    counts = tables["claims"]["verdict"].value_counts().drop("not tested", errors="ignore")
    if len(counts):
        tally = listed(f"“{verdict}” for {n}" for verdict, n in counts.items())
        yield f"The claims' verdict is {tally}."
    if short := tables["claims"].get("needed", pd.Series()).dropna().tolist():
        least, most = f"{min(short):,.0f}", f"{max(short):,.0f}"
        amount = f"about {most}" if least == most else f"from {least} to {most}"
        yield (
            f"The data is too small for {len(short)} of them, which would take {amount} "
            "entities, questions or pairs."
        )


def cautions(tables: Tables, labels: Mapping[str, str], writers: Sequence[Writer]) -> list[str]:
    """Return what a reader must know before any finding. `labels` has each model's."""
    return [
        f"{label}: {line}"
        for model, label in labels.items()
        for write in writers
        for line in write(of_model(tables, model))
    ]


def of_model(tables: Tables, model: str) -> Tables:
    return {name: t[t["model"] == model] for name, t in tables.items() if "model" in t}


def listed(parts: Iterable[object]) -> str:
    words = [f"{part:g}" if isinstance(part, float) else str(part) for part in parts]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]])) or "none"


def quote(row: Any, value: str) -> str:
    if pd.isna(row[value]):
        return "undefined"
    interval = (
        "" if pd.isna(row["low"]) else f" (95% interval {row['low']:z.2f} to {row['high']:z.2f})"
    )
    return f"{row[value]:z.2f}{interval}"


def across_models(tables: Tables, across: Across, labels: Mapping[str, str]) -> Iterator[str]:
    for subject, (name, column) in across.items():
        if name in tables:
            table = main_rows(tables[name]) if "setting" in tables[name] else tables[name]
            means = table.groupby("model")[column].mean().dropna().sort_values(ascending=False)
            means = means.rename(dict(labels))
            if len(means) > 1:
                yield (
                    f"{subject} is "
                    f"{listed(f'{value:z.2f} for {model}' for model, value in means.items())}."
                )


def on_decoding(cells: pd.DataFrame, what: str, attribute: str = "attribute") -> Iterator[str]:
    """Say how far numeric decoding made these answers, if it was used."""
    if "mass" not in cells or cells["mass"].isna().all():
        return
    checked = cells["n_checked"].sum()
    agreed = (cells["agreement"] * cells["n_checked"]).sum()
    mass = cells["mass"].mean()
    check = "No free answer held a value to check them against."
    if checked:
        check = (
            f"Where free decoding gave a value, it was the same in {agreed:.0f} of {checked:.0f} "
            "checks."
        )
    yield (
        f"{what} were made to begin with a number, which the model itself gave a mean probability "
        f"of {mass:.2f}. {check}"
    )
    doubts = {
        "free decoding often gives another value": cells["agreement"] < FEW_UNFORCED,
        "many numbers ran on until they were stopped": cells["capped"] > 1 - FEW_UNFORCED,
    }
    for doubt, flagged in doubts.items():
        if flagged.any():
            names = listed(cells.loc[flagged, attribute].unique())
            yield f"For {names}, {doubt}, so those answers owe much to the decoding."

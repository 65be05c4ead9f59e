"""What a study found, in sentences made from its tables."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd

from numlens.limits import FEW_PARSED

Tables = Mapping[str, pd.DataFrame]


def findings(tables: Tables, models: list[str]) -> dict[str, list[str]]:
    """Return the sentences under a heading for each model, and one for their comparison."""
    found = {"Across models": list(_across(tables))} if len(models) > 1 else {}
    for model in models:
        own = {name: t[t["model"] == model] for name, t in tables.items() if "model" in t}
        writers = {
            "baselines": _probing,
            "pull": _fewshot,
            "comparison": _comparison,
            "steering": _steering,
        }
        found[model] = [s for name, write in writers.items() if name in own for s in write(own)]
        counts = own["claims"]["verdict"].value_counts()
        found[model].append(
            f"Verdicts on the papers' claims: {_list(f'{n} {v}' for v, n in counts.items())}."
        )
    return {heading: [s.replace("_", " ") for s in own] for heading, own in found.items() if own}


def _list(parts: Any) -> str:
    parts = list(parts)
    return " and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]])) or "none"


def _quote(row: Any, value: str) -> str:
    if pd.isna(row[value]):
        return "undefined"
    interval = (
        "" if pd.isna(row["low"]) else f" (95% interval {row['low']:z.2f} to {row['high']:z.2f})"
    )
    return f"{row[value]:z.2f}{interval}"


def _main(table: pd.DataFrame) -> pd.DataFrame:
    asked = table[table["setting"] == "question"]
    return asked if len(asked) else table


def _probing(own: Tables) -> Iterator[str]:
    probes = _main(own["baselines"]).dropna(subset="rho").sort_values("rho")
    if probes.empty:
        return
    best, worst = probes.iloc[-1], probes.iloc[0]
    if len(probes) == 1:
        yield f"Probes read {best['attribute']} at r = {_quote(best, 'rho')}."
    else:
        yield (
            f"Probes read {best['attribute']} best, at r = {_quote(best, 'rho')}, and "
            f"{worst['attribute']} least well, at {_quote(worst, 'rho')}."
        )
    above = (probes["low"] > probes["shuffled_95"]) & ~(probes["low"] <= probes["spelling"])
    exceptions = "" if above.all() else f" Not so: {_list(probes['attribute'][~above])}."
    yield (
        f"{above.sum()} of {len(probes)} probes clearly beat both shuffled labels and the spelling "
        f"of the name.{exceptions}"
    )
    if len(pairs := _main(own["amplification"])):
        counts = Counter(pairs["verdict"])
        yield (
            f"Of {len(pairs)} cross-attribute correlations, the probe's is stronger than the "
            f"data's own in {counts['amplified']}, weaker in {counts['weakened']}, and "
            f"undetermined in {counts['undetermined']}."
        )
    for verdict, phrase in (("overlapping", "overlap"), ("separate", "are separate")):
        reached = own["overlap"][own["overlap"]["verdict"] == verdict]
        named = [
            f"{a} with {b} (mean cosine {cosines.mean():z.2f} in {len(cosines)} of "
            f"{own['overlap']['layer'].nunique()} layers)"
            for (a, b), cosines in reached.groupby(["a", "b"], sort=False)["cosine"]
        ]
        if named:
            yield f"Directions {phrase} for {_list(named)}."


def _fewshot(own: Tables) -> Iterator[str]:
    pulls = (f"{_quote(row, 'pull')} for {row['attribute']}" for _, row in own["pull"].iterrows())
    yield f"On a scale from 0 (immune) to 1 (follows fully), the examples' pull is {_list(pulls)}."
    for _, row in own["cross_pull"].iterrows():
        yield (
            f"Examples of {row['examples']} pull answers on {row['attribute']} by "
            f"{_quote(row, 'pull')}."
        )


def _comparison(own: Tables) -> Iterator[str]:
    for _, row in own["comparison"].iterrows():
        outcome = f"Edits were {row['edits']}."
        edits = own["comparison_edits"]
        edits = edits[(edits["attribute"] == row["attribute"]) & edits["chosen"].astype(bool)]
        if len(edits):
            real = edits["direction"] == "pls"
            outcome = (
                f"Edits flip {edits.loc[real, 'flipped'].mean():.0%} of answers as "
                "predicted, against "
                f"{edits.loc[~real, 'flipped'].mean():.0%} for the controls."
            )
        yield f"Comparing by {row['attribute']}, accuracy is {_quote(row, 'accuracy')}. {outcome}"


def _steering(own: Tables) -> Iterator[str]:
    cells = own["steering"]
    cells = cells[(cells["direction"] == "pls") & (cells["source"] == cells["target"])]
    moved = cells["low"] > cells["control_size"]
    if moved.any():
        slopes = (
            f"{row['source']}, by {_quote(row, 'slope')}" for _, row in cells[moved].iterrows()
        )
        yield (
            "In SDs per SD of dose, steering moves the answer more than its controls do "
            f"for {_list(slopes)}."
        )
    if (fragile := moved & (cells["parsed_min"] < FEW_PARSED)).any():
        yield (
            f"For {_list(cells['source'][fragile])}, some dose leaves under {FEW_PARSED:.0%} of "
            "the answers with a number, so the slope rests on a selected few."
        )
    if not moved.all():
        yield (
            "Steering has no clear effect beyond its controls for "
            f"{_list(cells['source'][~moved])}."
        )


def _across(tables: Tables) -> Iterator[str]:
    for name, column, subject in (
        ("prompt_specificity", "within_mean", "Mean within-attribute |r|"),
        ("prompt_specificity", "inter_mean", "Mean inter-attribute |r|"),
        ("pull", "pull", "Mean pull"),
        ("comparison", "accuracy", "Mean comparison accuracy"),
    ):
        if name in tables:
            table = _main(tables[name]) if "setting" in tables[name] else tables[name]
            means = table.groupby("model")[column].mean().dropna().sort_values(ascending=False)
            if len(means) > 1:
                yield (
                    f"{subject} is "
                    f"{_list(f'{value:z.2f} for {model}' for model, value in means.items())}."
                )

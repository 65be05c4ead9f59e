"""What one model's comparison tables say, in sentences."""

from collections.abc import Iterator

import pandas as pd

from numlens.report.sections import Findings, Undetermined
from numlens.report.sentences import Tables, claim, listed, quote


def headlines(tables: Tables) -> Iterator[str]:
    names = tables["comparison"]["attribute"].tolist()
    able = [name for name in names if claim(tables, f"compare {name}")["verdict"] == "holds"]
    edited = [
        name for name in able if claim(tables, f"edit comparison {name}")["verdict"] == "holds"
    ]
    if able:
        edits = f" Editing one's {listed(edited)} changes its answer." if edited else ""
        yield f"The model can compare two entities by {listed(able)}.{edits}"
    elif names:
        yield Undetermined(f"The model is not shown to compare entities by {listed(names)}.")


def findings(tables: Tables) -> Iterator[str]:
    for _, row in tables["comparison"].iterrows():
        outcome = f"Edits were {row['edits']}."
        edits = tables["comparison_edits"]
        edits = edits[(edits["attribute"] == row["attribute"]) & edits["chosen"].astype(bool)]
        if len(edits):
            real = edits["direction"] == "pls"
            outcome = (
                f"Edits move the logit as predicted by {quote(edits[real].iloc[0], 'slope')} for "
                f"each SD of dose. The controls move it by {edits['control_size'].iloc[0]:.2f}, "
                "either way."
            )
        yield f"{' '.join(_on_comparing(row))} {outcome}"
    errors = tables["comparison_errors"]
    ordered = errors[errors["group"].str.startswith("orders the pair")].dropna(subset="accuracy")
    for (attribute, covariate), rows in ordered.groupby(["attribute", "by"], sort=False):
        parts = (f"{r.accuracy_paired:.2f} where {covariate} {r.group}" for r in rows.itertuples())
        yield f"By {attribute}, paired accuracy is {listed(parts)}."


def _on_comparing(row: pd.Series) -> Iterator[str]:
    paired = {
        "paired": row["accuracy_paired"],
        "low": row["paired_low"],
        "high": row["paired_high"],
    }
    yield (
        f"Comparing by {row['attribute']}, paired accuracy is {quote(paired, 'paired')} on "
        f"{row['n_pairs']} pairs, in the {row['wording']} wording."
    )
    if row["gated_on"] == "known":
        yield (
            f"On the {row['n_known_pairs']} whose values it knows, it is {row['known_paired']:.2f}."
        )
    if not row["reads_both"]:
        yield "Nothing shows that both names are read."
    if row["polarities"] == 1:
        yield "The question has no `opposite`, so a model that ignores its direction could pass."
    if row["fails_at"]:
        yield f"The first step to fail is {row['fails_at']}."


FINDINGS = Findings(headlines=headlines, findings=findings)

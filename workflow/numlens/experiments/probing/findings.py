"""What one model's probing tables say, in sentences. Each headline words a claim's verdict."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import pandas as pd

from numlens.experiments.probing.claims import named
from numlens.report.sections import Findings, Undetermined
from numlens.report.sentences import Tables, claim, listed, quote
from numlens.vocabulary import main_rows

MOST_PAIRS = 3  # in the overview, unless more are judged
MIXED = {"holds": "yes", "undetermined": "not shown"}


def overview(tables: Tables) -> pd.DataFrame:
    """Return both directions of each pair: the judged pairs, and then the most contaminated."""
    natural = main_rows(tables["amplification"])[["source", "target", "natural"]]
    cells = main_rows(tables["cross_attribute"]).dropna(subset="contamination")
    cells = cells.merge(natural, how="left").assign(size=lambda rows: rows["contamination"].abs())
    verdicts = {
        frozenset(row.about.split()): row.verdict for row in _judged_pairs(tables).itertuples()
    }
    by_pair: dict[frozenset[str], list[dict[str, Any]]] = {}
    for cell in cells.sort_values("size", ascending=False).to_dict("records"):
        by_pair.setdefault(frozenset([cell["source"], cell["target"]]), []).append(cell)
    pairs = sorted(by_pair, key=lambda pair: pair not in verdicts)
    rows = [
        cell | {"mixed": MIXED.get(verdicts.get(pair, ""), "not judged")}
        for pair in pairs[: max(MOST_PAIRS, len(verdicts))]
        for cell in by_pair[pair]
    ]
    columns = ["source", "target", "natural", "contamination", "noise_contamination", "mixed"]
    return pd.DataFrame(rows, columns=columns)


def _judged_pairs(tables: Tables) -> pd.DataFrame:
    claims = tables["claims"]
    return claims[claims["id"].str.startswith("mixed ") & (claims["verdict"] != "not tested")]


def headlines(tables: Tables) -> Iterator[str]:
    yield _on_reading(claim(tables, "readable"), main_rows(tables["baselines"]))
    for mixed in _judged_pairs(tables).itertuples():
        yield _on_a_pair(tables, *mixed.about.split())
    if claim(tables, "amplified")["verdict"] == "holds":
        cells = main_rows(tables["amplification"]).query("verdict == 'amplified'")
        yield (
            "Some probes tie two attributes together more tightly than the data does: "
            f"{named(cells)}."
        )


def _on_a_pair(tables: Tables, a: str, b: str) -> str:
    mixed = claim(tables, f"mixed {a} {b}")
    probes = main_rows(tables["baselines"]).set_index("attribute")["beats_baselines"]
    if unread := [name for name in (a, b) if not probes[name]]:
        return Undetermined(
            f"Whether {a} and {b} are tangled cannot be told: probes are not shown to read "
            f"{' or '.join(unread)} any better than their baselines do."
        )
    natural = main_rows(tables["amplification"]).query("source == @a and target == @b")["natural"]
    text = f"In the data, {a} and {b} correlate at {natural.iloc[0]:z.2f}. "
    if mixed["verdict"] != "holds":
        return Undetermined(
            f"{text}It is not shown that probes mix them up any more than noisy labels would."
        )
    return (
        f"{text}Probes mix them up: with one held fixed, its probe still follows the other, at "
        f"|r| = {quote(mixed, 'measured')}, where noisy labels would give {mixed['bar']:.2f}."
    )


def _on_reading(readable: pd.Series, probes: pd.DataFrame) -> str:
    clear = probes[probes["beats_baselines"]].sort_values("rho", ascending=False)
    if pd.isna(readable["measured"]):
        return Undetermined("No probe could be fitted, as the hidden states do not vary.")
    measured = (
        f"Probes' predictions correlate with the truth by {quote(readable, 'measured')} on "
        f"average, against {readable['bar']:.2f} for the best of their baselines."
    )
    if readable["verdict"] == "holds":
        return f"The model's hidden states give away {listed(clear['attribute'])}. {measured}"
    unshown = Undetermined(
        f"It is not shown that these attributes can be read from the hidden states. {measured}"
    )
    alone = f"Only the probes for {listed(clear['attribute'])} clearly beat their baselines."
    return f"{alone} {measured}" if len(clear) else unshown


def findings(tables: Tables) -> Iterator[str]:
    probes = main_rows(tables["baselines"]).dropna(subset="rho")
    for _, probe in probes.sort_values("rho", ascending=False).iterrows():
        beats = "clearly beat" if probe["beats_baselines"] else "are not shown to beat"
        by_covariates = ""
        if pd.notna(probe["covariates"]):
            beyond = probe[["beyond_covariates", "beyond_covariates_low", "beyond_covariates_high"]]
            beyond = beyond.set_axis(["r", "low", "high"])
            more = "more" if beyond["low"] > 0 else "nothing that is clearly more"
            held = (
                f"With them held fixed the probes keep {quote(beyond, 'r')}, so they read {more} "
                "than the covariates."
            )
            if pd.isna(beyond["r"]):
                held = "They cannot be held fixed, as too little varies within their groups."
            by_covariates = f" The covariates alone give {probe['covariates']:z.2f}. {held}"
        yield (
            f"Probes read {probe['attribute']} at r = {quote(probe, 'rho')}, and at "
            f"{probe['beyond_spelling']:z.2f} with the name's spelling held fixed. Spelling alone "
            f"gives {probe['spelling']:z.2f}, and shuffled labels {probe['shuffled_95']:z.2f}."
            f"{by_covariates} In all, they {beats} their baselines."
        )
    yield from _on_groups(main_rows(tables["groups"]).dropna(subset="low"))
    if tables["cross_attribute"]["cross_validated"].any():
        yield (
            "The table is small, so probes were cross-validated and every entity is scored. Curves "
            "by layer, and the other experiments, rest on one split."
        )
    if len(cells := main_rows(tables["amplification"])):
        counts = Counter(cells["verdict"])
        yield (
            f"Of {len(cells)} cross-attribute correlations, the probe's is stronger than the "
            f"data's own in {counts['amplified']}, weaker in {counts['weakened']}, and "
            f"undetermined in {counts['undetermined']}."
        )


def _on_groups(groups: pd.DataFrame) -> Iterator[str]:
    for (attribute, covariate), rows in groups.groupby(["attribute", "covariate"], sort=False):
        if len(rows) > 1:
            worst, *_, best = rows.sort_values("rho").to_dict("records")
            overlap = "" if best["low"] > worst["high"] else " Those intervals overlap."
            by = "what the model knows" if covariate == "known" else covariate
            yield (
                f"By {by}, the {attribute} probe does worst for “{worst['group']}”, at "
                f"{quote(worst, 'rho')}, and best for “{best['group']}”, at {quote(best, 'rho')}."
                f"{overlap}"
            )


def across(tables: Tables) -> Iterator[str]:
    for _, row in (
        main_rows(tables["probing_change"]).iterrows() if "probing_change" in tables else ()
    ):
        better = row["model"] if row["low"] > 0 else row["baseline"] if row["high"] < 0 else None
        yield (
            f"Probes read {row['attribute']} at {row['after']:z.2f} in {row['model']} and at "
            f"{row['before']:z.2f} in {row['baseline']}, a paired difference of "
            f"{quote(row, 'change')}. "
            + (f"So it is read better in {better}." if better else "No difference is shown.")
        )


def checks(tables: Tables) -> Iterator[str]:
    differences = tables["cross_check"]["difference"]
    yield (
        f"{len(differences)} probes and correlations were recomputed with scikit-learn and "
        f"pingouin. The largest difference was {differences.max():.1e}."
    )


FINDINGS = Findings(
    overview=overview,
    headlines=headlines,
    findings=findings,
    checks=checks,
    across=across,
)

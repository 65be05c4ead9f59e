"""What one model's probing tables say, in sentences. Each headline words a claim's verdict."""

import math
from collections import Counter
from collections.abc import Iterator
from typing import Any

import pandas as pd

from numlens.experiments.probing.claims import named
from numlens.report.sections import Findings
from numlens.report.sentences import Tables, claim, listed, quote
from numlens.vocabulary import main_rows

MOST_PAIRS = 4  # in the overview, unless more are judged
MIXED = {"holds": "yes", "undetermined": "not shown"}


def answer(tables: Tables) -> Iterator[str]:
    judged = _judged_pairs(tables)
    mixed = [" with ".join(about.split()) for about in judged.query("verdict == 'holds'")["about"]]
    if mixed:
        yield f"Probes mix up {listed(mixed)}."
    elif len(judged):
        yield "None of the pairs that were judged is shown to be mixed up."
    elif overview(tables).empty:
        yield "That cannot be told, as it takes probes for two attributes of the same entities."
    else:
        yield "No pair was judged."


def overview(tables: Tables) -> pd.DataFrame:
    """Return a row for each pair, in the direction that its verdict rests on, or the worse one."""
    natural = main_rows(tables["amplification"])[["source", "target", "natural"]]
    cells = main_rows(tables["cross_attribute"]).dropna(subset="contamination")
    cells = cells.merge(natural, how="left").assign(size=lambda rows: rows["contamination"].abs())
    claims = {frozenset(row.about.split()): row for row in _judged_pairs(tables).itertuples()}
    judged, others = dict[frozenset[str], Any](), dict[frozenset[str], Any]()
    for cell in cells.sort_values("size", ascending=False).to_dict("records"):
        pair = frozenset([cell["source"], cell["target"]])
        if pair not in claims:
            others.setdefault(pair, cell | {"mixed": "not judged"})
        elif pair not in judged or math.isclose(cell["size"], claims[pair].measured, abs_tol=1e-6):
            judged[pair] = cell | {"mixed": MIXED[claims[pair].verdict]}
    rows = [*judged.values(), *others.values()][: max(MOST_PAIRS, len(judged))]
    columns = ["source", "target", "natural", "contamination", "noise_contamination", "mixed"]
    return pd.DataFrame(rows, columns=columns)


def _judged_pairs(tables: Tables) -> pd.DataFrame:
    claims = tables["claims"]
    return claims[claims["id"].str.startswith("mixed ") & (claims["verdict"] != "not tested")]


def headlines(tables: Tables) -> Iterator[str]:
    for mixed in _judged_pairs(tables).itertuples():
        yield _on_a_pair(tables, *mixed.about.split())
    yield _on_reading(claim(tables, "readable"), main_rows(tables["baselines"]))
    if claim(tables, "amplified")["verdict"] == "holds":
        cells = main_rows(tables["amplification"]).query("verdict == 'amplified'")
        yield (
            "Some probes tie two attributes together more tightly than the data does: "
            f"{named(cells)}."
        )


def _on_a_pair(tables: Tables, a: str, b: str) -> str:
    mixed, overlap = claim(tables, f"mixed {a} {b}"), claim(tables, f"overlap {a} {b}")
    probes = main_rows(tables["baselines"]).set_index("attribute")["beats_baselines"]
    if unread := [name for name in (a, b) if not probes[name]]:
        return (
            f"Whether {a} and {b} are tangled cannot be told: probes are not shown to read "
            f"{' or '.join(unread)} any better than the name's spelling, or chance, does."
        )
    natural = main_rows(tables["amplification"]).query("source == @a and target == @b")["natural"]
    text = f"In the data, {a} and {b} correlate at {natural.iloc[0]:z.2f}. "
    if mixed["verdict"] == "holds":
        text += (
            f"Probes mix them up: with one held fixed, its probe still follows the other, "
            f"at |r| = {quote(mixed, 'measured')}, where noisy labels would give "
            f"{mixed['bar']:.2f}."
        )
    else:
        text += "It is not shown that probes mix them up any more than noisy labels would."
    if overlap["verdict"] == "holds":
        return (
            f"{text} The model stores them along overlapping directions, at a cosine of "
            f"{overlap['measured']:.2f}."
        )
    if overlap["verdict"] == "fails":
        return f"{text} The model does not store them along one direction."
    return f"{text} Whether the model stores them together is undetermined."


def _on_reading(readable: pd.Series, probes: pd.DataFrame) -> str:
    clear = probes[probes["beats_baselines"]].sort_values("rho", ascending=False)
    if pd.isna(readable["measured"]):
        return "No probe could be fitted, as the hidden states do not vary."
    measured = (
        f"Probes' readings correlate with the truth by {quote(readable, 'measured')} on average, "
        f"against {readable['bar']:.2f} for the name's spelling or shuffled labels."
    )
    if readable["verdict"] == "holds":
        return f"The model's hidden states give away {listed(clear['attribute'])}. {measured}"
    alone = f" Only {listed(clear['attribute'])} clearly beats those." if len(clear) else ""
    return (
        "It is not shown that these attributes can be read from the model's hidden states. "
        f"{measured}{alone}"
    )


def findings(tables: Tables) -> Iterator[str]:
    probes = main_rows(tables["baselines"]).dropna(subset="rho")
    for _, probe in probes.sort_values("rho", ascending=False).iterrows():
        beats = "That clearly beats" if probe["beats_baselines"] else "That is not shown to beat"
        yield (
            f"Probes read {probe['attribute']} at r = {quote(probe, 'rho')}, and at "
            f"{probe['beyond_spelling']:z.2f} with the name's spelling held fixed. {beats} "
            f"spelling alone ({probe['spelling']:z.2f}) and shuffled labels "
            f"({probe['shuffled_95']:z.2f})."
        )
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


def checks(tables: Tables) -> Iterator[str]:
    differences = tables["cross_check"]["difference"]
    yield (
        f"{len(differences)} probes and correlations were recomputed with scikit-learn and "
        f"pingouin. The largest difference was {differences.max():.1e}."
    )


FINDINGS = Findings(
    answer=answer, overview=overview, headlines=headlines, findings=findings, checks=checks
)

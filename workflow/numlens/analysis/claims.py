"""The claims of Takagi et al. and El-Shangiti et al., measured on one model's results."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from numlens.analysis.comparison import COMPETENT_ABOVE
from numlens.analysis.overlap import THRESHOLD
from numlens.analysis.resampling import Estimate, Resampled
from numlens.analysis.verdicts import EL_SHANGITI, TAKAGI, Claim, Evidence

# Mean within-attribute |r| in the question and isolated settings. Takagi et al., Tables 1 and 2.
PUBLISHED_WITHIN = {
    "llama-3.1-8b": (0.818, 0.736),
    "llama-3.1-70b": (0.807, 0.736),
    "qwen2.5-3b": (0.731, 0.674),
    "qwen2.5-32b": (0.766, 0.728),
}
NATURAL = {("birth_year", "work_start"): 0.980, ("area", "population"): 0.574}
COMPARED = ("birth_year", "death_year", "latitude")


def all_claims(evidence: Evidence) -> Iterator[Claim]:
    yield from _probing(evidence)
    yield from _geometry(evidence)
    yield from _fewshot(evidence)
    yield from _causal(evidence)


def _first(rows: pd.DataFrame, value: str) -> Estimate | None:
    return Estimate(*rows.iloc[0][[value, "low", "high"]]) if len(rows) else None


def _probing(e: Evidence) -> Iterator[Claim]:
    for (a, b), published in NATURAL.items():
        found = _first(e.pair("natural_correlations", a, b, sample="all"), "rho")
        yield Claim(
            f"In the data, {a} and {b} correlate", "r over all entities", found, published=published
        )

    reference = e.model if e.model in PUBLISHED_WITHIN else "llama-3.1-8b"
    (question, isolated), origin = PUBLISHED_WITHIN[reference], f"{TAKAGI}, for {reference}"
    baselines = e.rows("baselines", setting="question")
    yield Claim(
        "Attributes can be read from hidden states",
        "mean within-attribute |r|; the bar is the shuffled probes' 95th centile",
        e.estimate("question within"),
        baselines["shuffled_95"].mean() if len(baselines) else np.nan,
        question,
        origin,
    )
    yield Claim(
        "Asking the question sharpens the probes",
        "mean within-attribute |r|, question less isolated",
        e.estimate("question within", "isolated within"),
        published=round(question - isolated, 3),
        origin=origin,
    )
    yield Claim(
        "Probes amplify the natural correlations",
        "mean over pairs of the probe's |r| less the data's",
        e.estimate("question amplification") if len(e.rows("amplification")) else None,
    )
    for source, target, more, less, figures in (
        ("birth_year", "work_start", "fidelity", "contamination", "over 0.3 against under 0.2"),
        ("work_start", "birth_year", "contamination", "fidelity", "over 0.4 against under 0.2"),
        ("population", "area", "fidelity", "contamination", "over 0.7 against under 0.3"),
    ):
        yield Claim(
            f"From {source} to {target}, {more} exceeds {less}",
            f"{more} less {less}",
            e.estimate(f"question {more} {source} {target}", f"question {less} {source} {target}"),
            origin=f"{TAKAGI}: {figures}",
        )
    yield Claim(
        "The area probe is more contaminated than the population probe",
        "difference in contamination",
        e.estimate(
            "question contamination area population", "question contamination population area"
        ),
        origin=f"{TAKAGI}: over 0.4 against under 0.3",
    )


def _geometry(e: Evidence) -> Iterator[Claim]:
    for a, b in NATURAL:
        scores = pd.concat(e.rows("dev_r2", setting="question", attribute=name) for name in (a, b))
        by_layer = scores.groupby("layer")["r2"].mean().dropna() if len(scores) else []
        rows = (
            e.pair("overlap", a, b, layer=pd.Series(by_layer).idxmax())
            if len(by_layer)
            else scores[:0]
        )
        verdict = rows["verdict"].iloc[0] if len(rows) else ""
        yield Claim(
            f"The directions of {a} and {b} overlap",
            "pattern cosine at the layer best on dev; overlapping holds, separate fails",
            _first(rows, "cosine"),
            THRESHOLD,
            decided={"overlapping": "holds", "separate": "fails"}.get(verdict, "undetermined"),
        )
    rows = e.rows("shared_magnitude")
    rows = rows[rows["design"].str.endswith(" alone")] if len(rows) else rows
    found, decided = None, None
    if len(rows):
        passed, found = rows["p"] <= 0.05, Estimate(rows["rho"].mean())
        decided = "holds" if passed.all() else "undetermined" if passed.any() else "fails"
    yield Claim(
        "A search finds one magnitude direction across classes",
        "mean r on another class; holds if every attribute beats its null, fails if none does",
        found,
        np.nan,
        origin=f"{TAKAGI}: hypothesised, not found",
        decided=decided,
    )


def _fewshot(e: Evidence) -> Iterator[Claim]:
    yield Claim(
        "Answers follow the examples more as shots grow",
        "mean r, most shots less fewest",
        e.estimate("rise"),
    )
    names = [name for name in e.statistics if name.startswith("distraction ")]
    gap = None
    if e.larger and names:
        gap = Resampled.mean(
            e.statistics[name] - e.larger.statistics[name] for name in names
        ).estimate()
    yield Claim(
        "A smaller model follows the examples more",
        "mean r at the most shots, less its family's largest model's",
        gap,
    )
    yield Claim(
        "Examples shift the state that probes read",
        "mean r(example mean, reading | truth)",
        e.estimate("context"),
    )
    yield Claim(
        "The reading follows the examples more than the answer follows it",
        "the mean difference of those two correlations",
        e.estimate("gap"),
    )


def _causal(e: Evidence) -> Iterator[Claim]:
    others = [a for a in e.rows("comparison").get("attribute", []) if a not in COMPARED]
    for attribute in (*COMPARED, *others):
        found = _first(e.rows("comparison", attribute=attribute), "accuracy")
        yield Claim(
            f"The model can compare by {attribute}",
            "accuracy before any filter",
            found,
            COMPETENT_ABOVE,
            origin=EL_SHANGITI,
        )
        probes = e.rows("comparison_probes", attribute=attribute, read="second", filtered=True)
        best = probes.sort_values("dev_score", ascending=False) if len(probes) else probes
        yield Claim(
            f"Five components read {attribute} in a comparison",
            "test R² on filtered pairs, at the layer best on dev",
            _first(best, "score"),
            0.5,
            0.8,
            EL_SHANGITI,
        )
        edits = e.rows("comparison_edits", attribute=attribute, chosen=True, direction="pls")
        yield Claim(
            f"Editing {attribute} changes the comparison",
            "logit slope in the predicted direction; the bar is the controls' mean |slope|",
            _first(edits, "slope"),
            edits["control_size"].iloc[0] if len(edits) else np.nan,
            origin=EL_SHANGITI,
        )
    for source, target in (("birth_year", "birth_year"), ("area", "population")):
        rows = e.rows("steering", source=source, target=target, direction="pls")
        size = rows["control_size"].fillna(0).iloc[0] if len(rows) else np.nan
        yield Claim(
            f"Steering {source} moves the answered {target}",
            "slope; the bar is the controls' mean |slope|, or 0 where none ran",
            _first(rows, "slope"),
            size,
            origin=f"{TAKAGI}, after Heinzerling and Inui",
        )

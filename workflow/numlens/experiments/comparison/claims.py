"""Verdicts on El-Shangiti et al.'s claims, from one model's tables."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from numlens.analysis.causes import RULE, judge_edit
from numlens.analysis.resampling import Estimate
from numlens.analysis.verdicts import EL_SHANGITI, Claim, Evidence, first_count, first_estimate
from numlens.experiments.comparison.scores import COMPETENT_ABOVE

VERDICT_PAIRS = 300
SMALLEST_SLOPE = 0.02  # of the logit, for each SD of dose
COMPARED = ("birth_year", "death_year", "latitude")


def claims(evidence: Evidence) -> Iterator[Claim]:
    others = [a for a in evidence.rows("comparison").get("attribute", []) if a not in COMPARED]
    for attribute in (*COMPARED, *others):
        yield _competence(attribute, evidence.rows("comparison", attribute=attribute))
        yield _probe(evidence, attribute, "second")
        yield _probe(evidence, attribute, "answer")
        edits = evidence.rows("comparison_edits", attribute=attribute, chosen=True, direction="pls")
        untested = Claim(
            f"edit comparison {attribute}",
            f"Editing {attribute} changes the comparison",
            "logit slope in the predicted direction; the bar is set by the controls",
            None,
            np.nan,
            origin=EL_SHANGITI,
            section="Experiment III",
            rule=f"{RULE} It must also exceed what an edit of size zero does.",
            unit="edited questions",
            about=(attribute,),
        )
        yield judge_edit(
            untested, edits, least=np.fmax(SMALLEST_SLOPE, first_count(edits, "floor"))
        )


def _probe(evidence: Evidence, attribute: str, read: str) -> Claim:
    best = evidence.rows(
        "comparison_probes", attribute=attribute, read=read, filtered=True, chosen=True
    )
    of_value = read == "second"
    return Claim(
        f"read {read} {attribute}",
        f"Five components read {attribute} in a comparison"
        if of_value
        else f"Five components read the right answer in a comparison by {attribute}",
        f"test {'R²' if of_value else 'accuracy'} on filtered pairs, at the layer best on dev",
        first_estimate(best, "score"),
        0.5 if of_value else COMPETENT_ABOVE,
        0.8 if of_value else np.nan,
        EL_SHANGITI,
        section="Experiment I" if of_value else "Experiment II",
        rule="It holds if, on entities that the probe never saw, "
        + (
            "it clearly explains over half of the variance."
            if of_value
            else f"its accuracy is clearly above {COMPETENT_ABOVE}."
        ),
        n=first_count(best),
        unit="test questions",
        about=(attribute,),
    )


def _competence(attribute: str, rows: pd.DataFrame) -> Claim:
    claim = Claim(
        f"compare {attribute}",
        f"The model can compare by {attribute}",
        "paired accuracy",
        None,
        COMPETENT_ABOVE,
        origin=EL_SHANGITI,
        section="Behaviour",
        rule=(
            f"It holds if paired accuracy is clearly above {COMPETENT_ABOVE} on at least "
            f"{VERDICT_PAIRS} pairs, and the answer depends on both names."
        ),
        unit="pairs",
        about=(attribute,),
    )
    if rows.empty:
        return claim
    row = rows.iloc[0]
    sets = [(Estimate(*row[["accuracy_paired", "paired_low", "paired_high"]]), row["n_pairs"])]
    known = Estimate(*row[["known_paired", "known_low", "known_high"]]), row["n_known_pairs"]
    accuracy, pairs = known if row["gated_on"] == "known" else sets[0]
    # To fail, the model must also fail on the pairs whose values it knows, if there are enough.
    sets += [known] if known[1] >= VERDICT_PAIRS else []
    verdict, why = "undetermined", ""
    if pairs < VERDICT_PAIRS:
        why = f"It rests on {pairs} pairs, and a verdict takes {VERDICT_PAIRS}."
    elif row["competent"]:
        verdict = "holds"
        why = "On the pairs whose values it knows." if row["gated_on"] == "known" else ""
    elif all(estimate.high < COMPETENT_ABOVE for estimate, _ in sets):
        verdict = "fails"
    elif accuracy.low > COMPETENT_ABOVE:
        why = (
            "Nothing shows that both names are read. If one is read weakly, several times the "
            "pairs would show it."
        )
    elif accuracy.high < COMPETENT_ABOVE:
        accuracy, pairs = known
        why = "It fails on all pairs, but not clearly on those that it knows."
    return replace(claim, estimate=accuracy, decided=verdict, why=why, n=pairs)

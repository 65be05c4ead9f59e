"""Verdicts on Takagi et al.'s claims about probes, from one model's tables."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from numlens.analysis.amplification import Amplification
from numlens.analysis.label_noise import RELIABILITY
from numlens.analysis.resampling import Estimate, simultaneous
from numlens.analysis.verdicts import (
    TAKAGI,
    Claim,
    Evidence,
    first_count,
    first_estimate,
    resampled_claim,
)
from numlens.report.sentences import listed

# Mean within-attribute |r| in the question and isolated settings. Takagi et al., Tables 1 and 2.
PUBLISHED_WITHIN = {
    "llama-3.1-8b": (0.818, 0.736),
    "llama-3.1-70b": (0.807, 0.736),
    "qwen2.5-3b": (0.731, 0.674),
    "qwen2.5-32b": (0.766, 0.728),
}
NATURAL = {("birth_year", "work_start"): 0.980, ("area", "population"): 0.574}
ONLY_THE_PATTERN = (
    "The paper's pattern replicates then. Noisy labels give it too, so it says nothing of storage."
)


def claims(evidence: Evidence) -> Iterator[Claim]:
    yield from _natural_correlation_claims(evidence)
    yield from (
        replace(claim, includes_training_variance=True) for claim in _probe_claims(evidence)
    )


def _probe_claims(evidence: Evidence) -> Iterator[Claim]:
    yield (readable := _readability_claim(evidence))
    unread = "" if readable.verdict == "holds" else "It is not shown that attributes can be read."
    yield _question_setting_claim(evidence).withheld(unread)
    yield _signs(evidence).withheld(unread)
    yield _amplification(evidence.rows("amplification", setting=evidence.setting))
    yield from _contamination_claims(evidence)
    yield from _paper_pattern_claims(evidence)


def _natural_correlation_claims(evidence: Evidence) -> Iterator[Claim]:
    for (a, b), published in NATURAL.items():
        rows = evidence.pair("natural_correlations", a, b, sample="all")
        yield Claim(
            f"natural {a} {b}",
            f"In the data, {a} and {b} correlate",
            "r over all entities",
            first_estimate(rows, "rho"),
            published=published,
            section="Figure 7",
            rule="It holds if the rank correlation of the true values is clearly positive.",
            n=first_count(rows),
            unit="entities",
            about=(a, b),
        )


def _published(model: str) -> tuple[float, float, str]:
    reference = model if model in PUBLISHED_WITHIN else "llama-3.1-8b"
    return *PUBLISHED_WITHIN[reference], f"{TAKAGI}, for {reference}"


def _readability_claim(evidence: Evidence) -> Claim:
    question, isolated, origin = _published(evidence.model)
    probes = evidence.rows("baselines", setting=evidence.setting)
    claim = resampled_claim(
        "readable",
        "Attributes can be read from hidden states",
        "mean within-attribute |r|",
        evidence.statistic(f"{evidence.setting} within"),
        bar=probes.filter(["shuffled_95", "spelling", "covariates"]).max(axis=1).mean()
        if len(probes)
        else np.nan,
        published=question if evidence.setting == "question" else isolated,
        origin=origin,
        section="§3.3, Table 1",
        rule=(
            "It holds if the probes clearly beat the name's spelling, any covariates and 95% of "
            "the probes fitted to shuffled labels, on average and for some attribute alone."
        ),
    )
    if claim.verdict == "holds" and not probes["beats_baselines"].any():
        return claim.withheld("No single attribute's probe clearly beats its baselines.")
    if claim.verdict == "fails" and probes["beats_baselines"].any():
        return claim.withheld("The mean falls short, though some attribute's probe does not.")
    return claim


def _question_setting_claim(evidence: Evidence) -> Claim:
    question, isolated, origin = _published(evidence.model)
    return resampled_claim(
        "question sharpens",
        "Asking the question sharpens the probes",
        "mean within-attribute |r|, question less isolated",
        evidence.statistic("question within", "isolated within"),
        published=round(question - isolated, 3),
        origin=origin,
        section="§3.3, Table 1",
        rule="It holds if probes read the same entities clearly better in a question than alone.",
    )


def _signs(evidence: Evidence) -> Claim:
    pairs = evidence.rows("amplification", setting=evidence.setting)
    signs, bar = evidence.statistic(f"{evidence.setting} signs") if len(pairs) else None, np.nan
    if signs:
        cells = evidence.rows("cross_attribute", setting=evidence.setting)
        cells = cells.merge(pairs[["source", "target"]])
        # A probe also correlates with other attributes by chance, with a random sign per source.
        shuffled = cells["shuffled_95"].mean() / np.sqrt(cells["source"].nunique())
        spelled = evidence.statistics[f"{evidence.setting} signs by spelling"].value
        bar = np.fmax(shuffled, spelled)
    none_clear = (
        "No pair clearly correlates in the data. One that does at 0.2 would need about 250 test "
        "entities."
    )
    return resampled_claim(
        "signs",
        "Probes reflect the signs of the natural correlations",
        "mean r of the probe with the other attribute, in the data's direction",
        signs,
        bar=bar,
        section="§3.3",
        rule=(
            "It holds if, over the pairs that clearly correlate in the data, a probe's r with "
            "the other attribute clearly has the same sign on average, beyond what the name's "
            "spelling or shuffled labels give."
        ),
        why=none_clear if signs and np.isnan(signs.value) else "",
    )


def _amplification(cells: pd.DataFrame) -> Claim:
    decided, why, best = None, "", cells
    if len(cells):
        test, able = Amplification(cells), cells[cells["can_show"]]
        decided = test.verdict
        if test.cells:
            why = f"Amplified: {named(cells.iloc[test.cells])}."
        if decided == "undetermined":
            why = "No cell is clearly amplified."
        if decided == "undetermined" and len(able) < len(cells):
            why += (
                f" {len(cells) - len(able)} of {len(cells)} cannot show it, as their probe reads "
                "its own attribute less well than the data ties the two, or no better than its "
                "baselines. Those need better probes, not more test entities."
            )
        best = (able if len(able) else cells).sort_values("low", ascending=False)
    return Claim(
        "amplified",
        "Probes amplify the natural correlations",
        "the probe's r less the data's, in the clearest cell that could show it",
        first_estimate(best, "amplification"),
        decided=decided,
        section="§3.3",
        rule=(
            "It holds if in some cell the probe's r is clearly beyond the natural one, by bounds "
            "that hold for all cells at once and include training-set variance. It fails if "
            "every cell could show that and falls short."
        ),
        why=why,
        n=first_count(best),
    )


def named(cells: pd.DataFrame) -> str:
    return listed(
        f"{cell.source} → {cell.target} ({cell.rho:z.2f} against {cell.natural:z.2f})"
        for cell in cells.itertuples()
    )


def _contamination_claims(evidence: Evidence) -> Iterator[Claim]:
    """Yield a contamination claim for each pair, judged in its clearer direction."""
    pairs = evidence.asked_pairs(NATURAL)
    names = {
        cell: name
        for a, b in pairs
        for cell in ((a, b), (b, a))
        if (name := f"{evidence.setting} contamination {cell[0]} {cell[1]}") in evidence.statistics
    }
    bounds = dict(
        zip(names, simultaneous([evidence.statistics[n] for n in names.values()]), strict=True)
    )
    for a, b in pairs:
        candidates = []
        for source, target in ((a, b), (b, a)) if (a, b) in bounds else ():
            cell = evidence.rows(
                "cross_attribute", setting=evidence.setting, source=source, target=target
            )
            value, low, high = bounds[source, target]
            size = Estimate(value, low, high) if value >= 0 else Estimate(-value, -high, -low)
            size = size._replace(low=max(size.low, 0))
            bar = abs(cell["noise_contamination"].iloc[0])
            margin = np.nan_to_num(size.value - (high - low) / 2 - bar, nan=-2)
            candidates.append((margin, source, target, size, bar, first_count(cell, "n_both")))
        _, source, target, estimate, bar, count = max(
            candidates, default=(0, a, b, None, np.nan, 0)
        )
        is_clear = estimate is not None and estimate.low > bar
        yield Claim(
            f"mixed {a} {b}",
            f"Probes mix up {a} and {b}",
            f"|r| of the {source} probe with {target}, with {source} held fixed (contamination)",
            estimate,
            bar,
            decided="holds" if is_clear else "undetermined",
            section="§3.4",
            rule=(
                "It holds if, in either direction, contamination is clearly beyond what labels "
                f"with a reliability of {RELIABILITY} would give a probe that read only its own "
                "attribute. The bounds hold for all pairs at once."
            ),
            why="" if is_clear else "Noise in the labels could account for the contamination.",
            n=count,
            can_fail=False,
            about=(a, b),
        ).withheld(evidence.unreadable(a, b))


def _paper_pattern_claims(evidence: Evidence) -> Iterator[Claim]:
    people, places = NATURAL
    yield resampled_claim(
        "pattern work_start reads birth_year",
        "The work_start probe reads birth_year better than birth_year's own probe",
        "difference in r with birth year",
        evidence.statistic(
            "question apparent work_start birth_year", "question apparent birth_year birth_year"
        ),
        section="§3.3",
        rule=(
            "It holds if the first probe's r is clearly the larger, on the same prompts. "
            f"{ONLY_THE_PATTERN}"
        ),
        about=people,
    ).withheld(evidence.unreadable("work_start"))
    for source, target, more, less, figures in (
        ("birth_year", "work_start", "fidelity", "contamination", "over 0.3 against under 0.2"),
        ("work_start", "birth_year", "contamination", "fidelity", "over 0.4 against under 0.2"),
        ("population", "area", "fidelity", "contamination", "over 0.7 against under 0.3"),
    ):
        yield resampled_claim(
            f"pattern {source} {target}",
            f"From {source} to {target}, {more} exceeds {less}",
            f"the paper's pattern, {more} less {less}",
            evidence.statistic(
                f"question {more} {source} {target}", f"question {less} {source} {target}"
            ),
            origin=f"{TAKAGI}: {figures}",
            section="§3.4",
            rule=(
                f"It holds if {more} is clearly the larger, on the same entities. "
                f"{ONLY_THE_PATTERN}"
            ),
            about=(source, target),
        ).withheld(evidence.unreadable(source, target))
    yield resampled_claim(
        "pattern area population",
        "The area probe is more contaminated than the population probe",
        "the paper's pattern, the difference in contamination",
        evidence.statistic(
            "question contamination area population", "question contamination population area"
        ),
        origin=f"{TAKAGI}: over 0.4 against under 0.3",
        section="§3.4",
        rule=(
            "It holds if the area probe's is clearly the larger, on the same entities. "
            f"{ONLY_THE_PATTERN}"
        ),
        about=places,
    ).withheld(evidence.unreadable(*places))

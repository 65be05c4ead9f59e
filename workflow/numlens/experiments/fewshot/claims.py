"""Verdicts on Takagi et al.'s claims about few-shot distraction, from one model's tables."""

from collections.abc import Iterator
from dataclasses import replace

import pandas as pd

from numlens.analysis.causes import forced_decoding_warning
from numlens.analysis.resampling import Resampled, simultaneous
from numlens.analysis.verdicts import Claim, Evidence, resampled_claim
from numlens.limits import FEW_PARSED
from numlens.report.sentences import listed


def claims(evidence: Evidence) -> Iterator[Claim]:
    yield _pull(evidence)
    for claim in (_rise(evidence), *_hidden_state_claims(evidence)):
        yield _with_answer_checks(claim, evidence)
    for claim in _model_size_claims(evidence):
        yield _with_answer_checks(claim, evidence, evidence.larger)


def _pull(evidence: Evidence) -> Claim:
    rows = evidence.rows("pull")
    pulls = [evidence.statistics[f"pull {name}"] for name in rows.get("attribute", [])]
    claim = resampled_claim(
        "examples pull",
        "The numbers in examples drag the answers",
        "mean pull",
        Resampled.mean(pulls) if pulls else None,
        section="§4.1",
        rule=(
            "It holds if answers are clearly higher after high examples than after low ones, "
            "and would be wherever the unreadable answers lay."
        ),
        unit="contexts for each attribute",
    )
    if not pulls:
        return claim
    cells = evidence.rows("fewshot").query("shots > 0")
    lowest = claim.estimate.low - (rows["pull"] - rows["worst_low"]).mean() if claim.estimate else 0
    if claim.verdict == "holds" and not lowest > 0:
        return claim.withheld("The unreadable answers could undo it.")
    return claim.withheld(forced_decoding_warning(cells))


def _rise(evidence: Evidence) -> Claim:
    """Judge whether r rises with the shots, at every step, as the paper says that it does."""
    steps = {
        name: step for name, step in evidence.statistics.items() if name.startswith("step to ")
    }
    bounds = zip(steps, simultaneous(list(steps.values())), strict=True)
    falls = [name for name, step in bounds if step.high < 0]
    return resampled_claim(
        "rise with shots",
        "Answers follow the examples more as shots grow",
        "mean r, most shots less fewest",
        evidence.statistic("rise"),
        decided="fails" if falls else None,
        why=f"It clearly falls in the {listed(falls)} shots." if falls else "",
        section="§4.1, Figure 5",
        rule=(
            "It holds if r is clearly higher at the most shots than at the fewest, and clearly "
            "falls at no step between."
        ),
    )


def _hidden_state_claims(evidence: Evidence) -> Iterator[Claim]:
    yield resampled_claim(
        "states shift",
        "Examples shift the state that probes read",
        "mean r(example mean, reading | truth) over the middle half of the layers",
        evidence.statistic("context"),
        section="§4.2, Figure 6",
        rule=(
            "It holds if, in the intermediate layers, the probes' reading clearly rises with the "
            "examples."
        ),
        includes_training_variance=True,
    ).withheld(_no_probe(evidence))
    yield resampled_claim(
        "reading gap",
        "The reading follows the examples more than the answer follows it",
        "the mean difference of those two correlations, over the same layers",
        evidence.statistic("gap"),
        section="§4.2, Figure 6",
        rule="It holds if the first correlation is clearly the larger, on the same prompts.",
        includes_training_variance=True,
    ).withheld(_no_probe(evidence))


def _model_size_claims(evidence: Evidence) -> Iterator[Claim]:
    names = [name for name in evidence.statistics if name.startswith("distraction ")]
    yield resampled_claim(
        "smaller follows more",
        "A smaller model follows the examples more",
        "mean r at the most shots, less its family's largest model's",
        _minus_largest_model(evidence, names),
        section="§4.1",
        rule="It holds if the smaller model's r is clearly the larger, on the same prompts.",
    )
    narrower = _minus_largest_model(evidence, ["gap"] if "gap" in evidence.statistics else [])
    yield resampled_claim(
        "gap widens",
        "The gap between those two links widens with model size",
        "that difference in its family's largest model, less this model's",
        narrower * -1 if narrower else None,
        section="§4.2",
        rule="It holds if the gap is clearly wider in the larger model, on the same prompts.",
        includes_training_variance=True,
    ).withheld(_no_probe(evidence))


def _no_probe(evidence: Evidence) -> str:
    """Return a reason to withhold a verdict if no asked attribute has a usable probe."""
    asked = list(dict.fromkeys(evidence.rows("fewshot").get("attribute", [])))
    return evidence.unreadable(*asked) if all(map(evidence.unreadable, asked)) else ""


def _minus_largest_model(evidence: Evidence, names: list[str]) -> Resampled | None:
    if not (evidence.larger and names):
        return None
    return Resampled.mean(evidence.statistics[n] - evidence.larger.statistics[n] for n in names)


def _with_answer_checks(claim: Claim, *models: Evidence | None) -> Claim:
    """Label a claim with its kind of examples, and withhold it if the answers are unreliable."""
    claim = replace(claim, unit="questions for each attribute")
    tables = [evidence.rows("fewshot") for evidence in models if evidence]
    if (cells := pd.concat(tables)).empty:
        return claim
    claim = replace(claim, measure=f"{claim.measure}, with {cells['diversity'].iloc[0]} examples")
    if (parsed := cells.loc[cells["shots"] > 0, "parsed"].min()) < FEW_PARSED:
        return claim.withheld(
            f"In some cell only {parsed:.0%} of the answers are readable, and leaving out the "
            f"rest can make a correlation. It takes {FEW_PARSED:.0%}, not more questions."
        )
    return claim.withheld(
        max(forced_decoding_warning(table.query("shots > 0")) for table in tables)
    )

"""Verdicts on whether an attribute can be edited alone, and has a subspace of its own."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from numlens.analysis.resampling import Resampled
from numlens.analysis.verdicts import Claim, Evidence, resampled_claim

SIDE_SHARE = 0.25  # of the intended slope, which a side effect may reach
MOST_HELD_ERROR, LEAST_PARSED = 0.15, 0.9


class Question(NamedTuple):
    id: str
    text: str
    method: str
    least_slope: float


QUESTIONS = (
    Question("set alone", "can be set alone", "learned", 0.7),
    Question("stored apart", "is stored apart", "subspace", 0.2),
)


def claims(evidence: Evidence) -> Iterator[Claim]:
    for source in dict.fromkeys(["birth_year", *evidence.rows("disentangling").get("source", [])]):
        for question in QUESTIONS:
            yield _claim(evidence, source, question)


def _claim(evidence: Evidence, source: str, question: Question) -> Claim:
    rows = evidence.rows("disentangling", source=source, method=question.method, wording="new")
    held = [target for target in rows.get("target", []) if target != source]

    def statistic(name: str, target: str) -> Resampled:
        return evidence.statistics[f"{name} {source} {target} {question.method} new"]

    margin = None
    if held:
        sides = _largest([abs(statistic("slope", target)) for target in held])
        margin = statistic("slope", source) * SIDE_SHARE - sides
    claim = resampled_claim(
        f"{question.id} {source}",
        f"{source.capitalize()} {question.text}",
        f"{SIDE_SHARE} of its own slope, less the largest side effect",
        margin,
        origin="numlens",
        rule=(
            f"It holds if, on new entities and wordings, the {question.method} editor's slope is "
            f"clearly over {question.least_slope}, and every side effect clearly under "
            f"{SIDE_SHARE} of it. The held answers must carry knowledge, stay readable, and move "
            f"by clearly under {MOST_HELD_ERROR} of their quantile scale."
        ),
        unit="edited entities",
        about=(source,),
    )
    if not held:
        return claim
    if not statistic("slope", source).estimate().low > question.least_slope:
        return claim.withheld(
            f"The editor is not shown to move {source} itself with a slope of "
            f"{question.least_slope}, and another might."
        )
    if rows["parsed"].min() < LEAST_PARSED:
        return claim.withheld("Too many of the edited answers cannot be read.")
    if claim.verdict != "holds":
        return claim
    for target in held:
        if not statistic("knows", target).estimate().low > 0:
            return claim.withheld(
                f"The model is not shown to know {target}, so that holding it proves nothing."
            )
        if not statistic("error", target).estimate().high < MOST_HELD_ERROR:
            return claim.withheld(
                f"The answers for {target} do not follow the request, but are not shown to stay."
            )
    return claim


def _largest(parts: list[Resampled]) -> Resampled:
    draws = np.max([part.draws for part in parts], axis=0)
    return Resampled(float(np.max([part.value for part in parts])), draws, parts[0].n)

"""Verdicts on whether an attribute is stored apart from the others, and can be set alone."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations

import numpy as np

from numlens.analysis.causes import free_decoding_contradicts
from numlens.analysis.resampling import Resampled
from numlens.analysis.verdicts import Claim, Evidence, resampled_claim

OTHER_SHARE = 0.9  # of a pattern's own response, which the other answer's must stay under
# Of a response matrix that counts as having rank one: twice its determinant over its squares' sum.
MOST_SEPARATION = 0.15
# Of one answer's largest response, which the other's must reach. Any matrix with a column near 0
# is near rank one.
LEAST_BALANCE = 0.25
LEAST_SLOPE, SIDE_SHARE = 0.7, 0.25  # the second is of the intended slope, for a side effect
MOST_HELD_ERROR, LEAST_PARSED = 0.15, 0.9
UNREADABLE = "Too many of the edited answers cannot be read."


def claims(evidence: Evidence) -> Iterator[Claim]:
    for source in dict.fromkeys(["birth_year", *evidence.rows("responses").get("source", [])]):
        names = list(evidence.rows("responses", source=source).get("target", []))
        yield _apart_from_all(evidence, source, [name for name in names if name != source])
        if len(names) > 2 and source == names[-1]:
            yield from (_apart(evidence, a, b) for a, b in combinations(names, 2))
    for source in dict.fromkeys(["birth_year", *evidence.rows("disentangling").get("source", [])]):
        yield _set_alone(evidence, source)


def _apart_from_all(evidence: Evidence, source: str, others: list[str]) -> Claim:
    """Return the claim about the other attribute from which the source is least shown apart."""
    pairs = {other: _apart(evidence, source, other) for other in others or [""]}
    verdicts = ["not tested", "fails", "undetermined", "holds"]
    other = min(pairs, key=lambda name: verdicts.index(pairs[name].verdict))
    claim = pairs[other]
    if len(others) > 1 and claim.verdict != "holds":
        claim = replace(claim, why=f"This is for {other}. {claim.why}".strip())
    text = f"{source.capitalize()} is stored apart"
    return replace(claim, id=f"stored apart {source}", text=text, about=(source,))


def _apart(evidence: Evidence, a: str, b: str) -> Claim:
    aa, ab, ba, bb = (evidence.statistic(f"response {s} {t}") for s in (a, b) for t in (a, b))
    margin = None
    if aa and ab and ba and bb:
        margin = Resampled.of(np.minimum, aa * OTHER_SHARE - abs(ab), bb * OTHER_SHARE - abs(ba))
    claim = resampled_claim(
        f"stored apart {a} {b}",
        f"{a.capitalize()} is stored apart from {b}",
        f"{OTHER_SHARE} of a pattern's own response less the other answer's, for the worse pattern",
        margin,
        origin="numlens",
        rule=(
            "It holds if each of two attributes' patterns clearly moves its own answer more than "
            f"the other's, which must stay under {OTHER_SHARE} of it. It fails if both answers "
            "respond, and the response matrix is clearly near rank one, as for one shared feature."
        ),
        unit="edited entities",
        about=(a, b),
    )
    if not (aa and ab and ba and bb):
        return claim
    rows = evidence.rows("responses").query("source in (@a, @b) and target in (@a, @b)")
    if rows["parsed"].min() < LEAST_PARSED:
        return claim.withheld(UNREADABLE)
    for name, responses in ((a, (aa, ba)), (b, (ab, bb))):
        if not any(response.estimate().low > 0 for response in responses):
            return claim.withheld(f"No pattern is shown to move the answers for {name}.")
    if claim.verdict != "holds":
        dose_a, dose_b = rows.groupby("source")["dose"].first()[[a, b]]
        moved = aa * dose_a, ab * dose_a, ba * dose_b, bb * dose_b
        _, low, high = Resampled.of(_separation, *moved).estimate()
        weaker, stronger = sorted(max(abs(r.value) for r in moved[n::2]) for n in (0, 1))
        if weaker < LEAST_BALANCE * stronger:
            return claim.withheld("One of the answers responds too little to tell.")
        if low > -MOST_SEPARATION and high < MOST_SEPARATION:
            claim = replace(claim, decided="fails", why="Both patterns move the two answers alike.")
        elif claim.verdict == "fails":
            why = "A pattern moves the other answer as much as its own, but the two differ."
            return claim.withheld(why)
    return claim.withheld(free_decoding_contradicts(rows))


def _separation(aa: float, ab: float, ba: float, bb: float) -> float:
    """Return 0 for a matrix of rank one, and 1 for a multiple of the identity."""
    return 2 * (aa * bb - ab * ba) / (aa**2 + ab**2 + ba**2 + bb**2)


def _set_alone(evidence: Evidence, source: str) -> Claim:
    rows = evidence.rows("disentangling", source=source, method="pattern", wording="new")
    held = [target for target in rows.get("target", []) if target != source]

    def statistic(name: str, target: str) -> Resampled:
        return evidence.statistics[f"{name} {source} {target} pattern new"]

    margin = None
    if held:
        sides = [abs(statistic("slope", target)) for target in held]
        largest = Resampled.of(lambda *sizes: np.max(sizes, axis=0), *sides)
        margin = statistic("slope", source) * SIDE_SHARE - largest
    claim = resampled_claim(
        f"set alone {source}",
        f"{source.capitalize()} can be set alone",
        f"{SIDE_SHARE} of its own slope, less the largest side effect",
        margin,
        origin="numlens",
        rule=(
            "It holds if, on new entities and wordings, the pattern editor's slope is clearly over "
            f"{LEAST_SLOPE}, and every side effect clearly under {SIDE_SHARE} of it. The held "
            "answers must carry knowledge, stay readable, and move by clearly under "
            f"{MOST_HELD_ERROR} of their quantile scale."
        ),
        unit="edited entities",
        about=(source,),
    )
    if not held:
        return claim
    if not statistic("slope", source).estimate().low > LEAST_SLOPE:
        return claim.withheld(
            f"The editor is not shown to move {source} itself with a slope of {LEAST_SLOPE}, and "
            "another might."
        )
    if rows["parsed"].min() < LEAST_PARSED:
        return claim.withheld(UNREADABLE)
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

"""Verdicts on whether steering moves one model's answers, and how selectively."""

from collections.abc import Iterator

import numpy as np

from numlens.analysis.causes import RULE, forced_decoding_warning, judge_edit
from numlens.analysis.verdicts import TAKAGI, Claim, Evidence, resampled_claim

ALWAYS = [("birth_year", "birth_year"), ("area", "population")]
SMALLEST_GAIN = 0.1  # of side effect, as a share of the intended effect
SMALLEST_SLOPE = 0.02  # SDs of the answer for each SD of dose


def claims(evidence: Evidence) -> Iterator[Claim]:
    steered = [(source, source) for source in evidence.rows("steering").get("source", [])]
    for source, target in dict.fromkeys([*ALWAYS, *steered]):
        yield _moves(evidence, source, target)
    yield _selectivity(evidence)


def _moves(evidence: Evidence, source: str, target: str) -> Claim:
    untested = Claim(
        f"steer {source} {target}",
        f"Steering {source} moves the answered {target}",
        "slope; the bar is set by the controls",
        None,
        np.nan,
        origin=f"{TAKAGI}, after Heinzerling and Inui",
        section="§1",
        rule=(
            f"{RULE} The two signs of dose must clearly move the answer opposite ways. All this "
            "must survive the worst case for unreadable answers."
        ),
        unit="steered entities",
        about=(source, target),
    )
    rows = evidence.rows("steering", source=source, target=target, direction="pls")
    claim = judge_edit(untested, rows, least=SMALLEST_SLOPE)
    if claim.verdict == "holds" and not (rows[["up_low", "down_low"]] > 0).all(axis=None):
        claim = claim.withheld(
            "It is not shown that the two signs of dose move the answer opposite ways."
        )
    return claim.withheld(forced_decoding_warning(rows))


def _selectivity(evidence: Evidence) -> Claim:
    rows = evidence.rows("steering_side_effects")
    gain = evidence.statistic("selectivity") if len(rows) else None
    claim = resampled_claim(
        "joint is selective",
        "The joint direction is more selective than the PLS direction",
        "mean |side effect| for each unit of intended effect, PLS less joint",
        gain,
        bar=SMALLEST_GAIN,
        origin="numlens",
        rule=(
            "It holds if, at an equal intended effect, the joint direction's side effects are "
            f"clearly smaller by over {SMALLEST_GAIN} of that effect. A source counts only if "
            "both directions move its own answers by more than the controls' bar."
        ),
        unit="steered entities",
    )
    if gain and np.isnan(gain.value):
        return claim.withheld(
            "For no source do both directions move its own answers beyond the controls."
        )
    return claim.withheld(forced_decoding_warning(evidence.rows("steering", direction="pls")))

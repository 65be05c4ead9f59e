"""Verdicts on whether steering moves one model's answers."""

from collections.abc import Iterator

import numpy as np

from numlens.analysis.causes import RULE, forced_decoding_warning, judge_edit
from numlens.analysis.verdicts import TAKAGI, Claim, Evidence

ALWAYS = [("birth_year", "birth_year"), ("area", "population")]
SMALLEST_SLOPE = 0.02  # SDs of the answer for each SD of dose


def claims(evidence: Evidence) -> Iterator[Claim]:
    steered = [(source, source) for source in evidence.rows("steering").get("source", [])]
    for source, target in dict.fromkeys([*ALWAYS, *steered]):
        yield _moves(evidence, source, target)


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

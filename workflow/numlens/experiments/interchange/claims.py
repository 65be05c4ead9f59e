"""Verdicts on whether one model's answers pass through the subspaces that probes read."""

from collections.abc import Iterator
from dataclasses import replace

import pandas as pd

from numlens.analysis.causes import free_decoding_contradicts
from numlens.analysis.resampling import Estimate
from numlens.analysis.verdicts import Claim, Evidence
from numlens.experiments.interchange.spec import RANDOM, SUBSPACE
from numlens.limits import PAPERS_RANK

LEAST_SHARE, LEAST_PARSED = 0.1, 0.9


def claims(evidence: Evidence) -> Iterator[Claim]:
    for source in dict.fromkeys(["birth_year", *evidence.rows("interchange").get("source", [])]):
        yield _passes(evidence, source)


def at_the_judged_rank(rows: pd.DataFrame) -> pd.DataFrame:
    """Select the rank nearest the papers'. The best of several would often pass by chance."""
    return rows[rows["rank"] == min(sorted(rows["rank"]), key=lambda r: abs(r - PAPERS_RANK))]


def _passes(evidence: Evidence, source: str) -> Claim:
    claim = Claim(
        f"passes {source}",
        f"For {source}, the answer passes through the probe's subspace",
        "the effect of swapping the subspace, over that of swapping the whole state",
        None,
        LEAST_SHARE,
        origin="numlens",
        rule=(
            f"It holds if, at the rank nearest {PAPERS_RANK}, the share is clearly over "
            f"{LEAST_SHARE}, and the effect clearly over that of subspaces fitted to shuffled "
            "labels. It fails if the share is clearly under that bar."
        ),
        unit="pairs of entities",
        about=(source,),
    )
    rows = evidence.rows("interchange", source=source, target=source, edit=SUBSPACE, group="all")
    if rows.empty:
        return claim
    row = (rows := at_the_judged_rank(rows)).iloc[0]
    claim = replace(
        claim, estimate=Estimate(*row[["share", "share_low", "share_high"]]), n=row["n"]
    )
    if pd.isna(row["share"]):
        return claim.withheld(
            "Swapping the whole state at the name's last token is not shown to move the answer."
        )
    if not row["parsed"] >= LEAST_PARSED:
        return claim.withheld("Too many of the edited answers cannot be read.")
    fitted, shuffled = (f"{source} {source} {edit} {row['rank']}" for edit in (SUBSPACE, RANDOM))
    excess = evidence.statistics[fitted] - evidence.statistics[shuffled]
    if claim.verdict == "holds" and not excess.estimate().low > 0:
        return claim.withheld(
            "It is not shown to do more than subspaces fitted to shuffled labels."
        )
    return claim.withheld(free_decoding_contradicts(rows))

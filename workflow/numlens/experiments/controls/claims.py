"""Verdicts on whether attributes share directions, from one model's tables."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from numlens.analysis.correlations import fisher_interval
from numlens.analysis.jackknife import GROUPS
from numlens.analysis.label_noise import RELIABILITY
from numlens.analysis.overlap import THRESHOLD
from numlens.analysis.resampling import Estimate
from numlens.analysis.verdicts import TAKAGI, Claim, Evidence
from numlens.report.sentences import listed

PAIRS = (("birth_year", "work_start"), ("area", "population"))
SMALLEST_TRANSFER = 0.2  # the least r that would count as one direction serving another attribute
FITTED_R2 = 0.2  # a pooled probe needs this on its own attributes before transfer is judged


def claims(evidence: Evidence) -> Iterator[Claim]:
    rows = {pair: _at_the_best_layer(evidence, *pair) for pair in evidence.asked_pairs(PAIRS)}
    tested = sum(row is not None for row in rows.values())
    for pair, row in rows.items():
        yield _overlap(*pair, row, tested).withheld(evidence.unreadable(*pair))
    yield _magnitude(evidence)


def _at_the_best_layer(evidence: Evidence, a: str, b: str) -> pd.Series | None:
    """Return the pair's overlap at the best layer on dev, as some layer would pass by chance."""
    scores = pd.concat(
        evidence.rows("dev_r2", setting=evidence.setting, attribute=name) for name in (a, b)
    )
    if scores.empty or scores["r2"].isna().all():
        return None
    rows = evidence.pair("overlap", a, b, layer=scores.groupby("layer")["r2"].mean().idxmax())
    return rows.iloc[0] if len(rows) else None


def _overlap(a: str, b: str, row: pd.Series | None, pairs_tested: int) -> Claim:
    claim = Claim(
        f"overlap {a} {b}",
        f"The directions of {a} and {b} overlap",
        "the cosine of the two patterns, at the layer best on dev",
        None,
        section="§3.3, §3.4",
        rule=(
            "It holds if the cosine is clearly above what labels with a reliability of "
            f"{RELIABILITY} would give to storage at a right angle, allowing for the number of "
            "pairs. It fails if the two clearly move the states in opposite ways, or at nearly a "
            "right angle."
        ),
        unit="entities with both values",
        about=(a, b),
    )
    if row is None:
        return claim
    noise = row["noise_cosine"]
    cosine = Estimate(row["cosine"], row["low"], row["high"])
    claim = replace(claim, estimate=cosine, bar=np.fmax(noise, 0), n=row["n"])
    if np.isnan(cosine.value):
        return claim.withheld("With one held fixed, the states do not clearly move with the other.")
    critical = stdtrit(GROUPS - 1, 1 - 0.025 / pairs_tested)
    if cosine.low > claim.bar and row["t_beyond_noise"] > critical:
        return replace(claim, decided="holds")
    if row["verdict"] == "separate":
        return replace(claim, decided="fails", why=f"Its whole interval lies within ±{THRESHOLD}.")
    if cosine.high < min(noise, 0):
        return replace(claim, decided="fails", why="The two move the states in opposite ways.")
    if abs(noise) == 1:
        return claim.withheld(
            "The two are so alike in the data that noisy labels could give any cosine."
        )
    why = "Noise in the labels could account for it."
    return replace(claim, decided="undetermined", why=why, can_fail=False)


def _magnitude(evidence: Evidence) -> Claim:
    claim = Claim(
        "one magnitude",
        "A search finds one magnitude direction across classes",
        "r on the attribute of another class that it reads least well",
        None,
        SMALLEST_TRANSFER,
        origin=f"{TAKAGI}: hypothesised, not found",
        section="§1",
        rule=(
            "It holds if a probe fitted on one class beats shuffled labels on every attribute of "
            f"the others. It fails if its r is clearly under {SMALLEST_TRANSFER} on some."
        ),
    )
    rows = evidence.rows("shared_magnitude")
    if rows.empty or (rows := rows[rows["design"].str.endswith(" alone")]).empty:
        return claim
    low, high = fisher_interval(rows["rho"], rows["n"], level=1 - 0.05 / len(rows))
    # The spread of the shuffled-label probes includes both training-set and test-set variance.
    spread = (rows["null_high"] - rows["null_low"]) / 2
    low, high = np.fmin(low, rows["rho"] - spread), np.fmax(high, rows["rho"] + spread)
    rows = rows.assign(
        low=low.clip(-1), high=high.clip(None, 1), fitted=rows["fitted_r2"] >= FITTED_R2
    )
    worst = rows.sort_values(["fitted", "high"], ascending=[False, True]).iloc[0]
    claim = replace(claim, estimate=Estimate(*worst[["rho", "low", "high"]]), n=worst["n"])
    if worst["fitted"] and worst["high"] < SMALLEST_TRANSFER:
        claim = replace(claim, decided="fails", why=f"It does not reach {worst['attribute']}.")
        return claim.withheld(evidence.unreadable(worst["attribute"]))
    if (short := rows.loc[~(rows["p"] <= 0.05), "attribute"]).empty:
        return replace(claim, decided="holds").withheld(evidence.unreadable(*rows["attribute"]))
    why = f"It does not beat shuffled labels on {listed(short)}."
    if not rows["fitted"].all():
        why += (
            " The search barely reads the attributes that it was fitted on, so it needs several "
            "times the training entities."
        )
    return replace(claim, decided="undetermined", why=why)

"""A claim, the evidence for it, and the rule that judges it.

A claim holds if its 95% interval lies above its bar, fails if the interval lies below, and is
otherwise undetermined. It is not tested if the study lacks what it needs. An undetermined one
says why.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from numlens.analysis.resampling import Estimate, Resampled
from numlens.limits import MIN_ENTITIES

TAKAGI, EL_SHANGITI = "Takagi et al.", "El-Shangiti et al."


# An interval must be this many times narrower than its distance from the bar, for 80% power.
POWER = (1.96 + 0.84) / 1.96
HOPELESS = 100  # times the data


@dataclass(frozen=True)
class Claim:
    """One statement about one model, with the estimate and the bar that decide it."""

    id: str  # by which code finds it, such as "overlap area population"
    text: str
    measure: str
    estimate: Estimate | None  # None if not tested
    bar: float = 0
    published: float = np.nan
    origin: str = TAKAGI
    decided: str | None = None  # a verdict by the `rule`, in place of the bar's
    section: str = ""  # of the origin
    rule: str = ""  # in a plain sentence
    why: str = ""  # what the interval does not say of the verdict
    n: float = 0  # how many of `unit` the interval rests on
    unit: str = "test entities"
    about: tuple[str, ...] = ()  # the attributes that a study needs for it
    includes_training_variance: bool = False  # which more of `unit` alone would not cut
    can_fail: bool = True  # if not, no amount of data settles an estimate under the bar

    def withheld(self, why: str) -> "Claim":
        """Return the claim as undetermined, unless `why` is empty."""
        return replace(self, decided="undetermined", why=why, n=0) if why else self

    @property
    def verdict(self) -> str:
        if self.estimate is None:
            return "not tested"
        _, low, high = self.estimate
        return self.decided or (
            "holds" if low > self.bar else "fails" if high < self.bar else "undetermined"
        )

    @property
    def needed(self) -> float:
        """Estimate the sample size that would settle it, if the estimate stands."""
        value, low, high = self.estimate or Estimate()
        if self.verdict != "undetermined" or not (self.n and low <= self.bar <= high):
            return np.nan
        if value <= self.bar and not self.can_fail:
            return np.nan
        margin, distance = value - low if value > self.bar else high - value, abs(value - self.bar)
        factor = (POWER * margin / distance) ** 2 if distance else np.inf
        return float(f"{self.n * max(factor, 1):.2g}") if factor < HOPELESS else np.inf

    @property
    def reason(self) -> str:
        if self.verdict != "undetermined":
            return self.why if self.estimate else ""
        if np.isfinite(self.needed):
            training = f", with {self.needed / self.n:.1f} times the training entities"
            more = (
                f"If the estimate stands, about {self.needed:,.0f} {self.unit} would settle it "
                f"(against {self.n:,.0f} now){training if self.includes_training_variance else ''}."
            )
        elif np.isinf(self.needed):
            more = (
                f"The estimate is so near the bar that {HOPELESS} times the {self.unit} would not "
                "settle it."
            )
        else:
            return (
                self.why
                or f"There is no interval, which takes {MIN_ENTITIES} {self.unit} that vary."
            )
        return f"{self.why or 'The interval includes the bar.'} {more}"

    def row(self) -> dict[str, object]:
        value, low, high = self.estimate or Estimate()
        return {
            "claim": self.text.replace("_", " "),
            "published": self.published,
            "measured": value,
            "verdict": self.verdict,
            "low": low,
            "high": high,
            "bar": self.bar,
            "measure": self.measure,
            "origin": self.origin,
            "section": self.section,
            "rule": self.rule.replace("_", " "),
            "reason": self.reason.replace("_", " "),
            "needed": self.needed if np.isfinite(self.needed) else np.nan,
            "id": self.id,
            "about": " ".join(self.about),
        }


@dataclass(frozen=True)
class Evidence:
    """One model's rows of the study's tables, and its resampled statistics by name."""

    model: str
    tables: Mapping[str, pd.DataFrame]
    statistics: Mapping[str, Resampled]
    larger: "Evidence | None" = None  # the largest model of its family
    pairs: Sequence[Sequence[str]] = ()  # of attributes that the study asks about in particular

    def unreadable(self, *attributes: str) -> str:
        """Say which of these attributes' probes are not shown to beat their baselines, if any."""
        probes = self.rows("baselines", setting=self.setting)
        if probes.empty:
            return ""
        weak = probes.loc[
            probes["attribute"].isin(attributes) & ~probes["beats_baselines"], "attribute"
        ]
        if weak.empty:
            return ""
        return (
            f"Probes are not shown to read {' or '.join(weak)} better than their baselines "
            "do, so this may not be about the model."
        )

    def asked_pairs(self, published: Iterable[tuple[str, str]]) -> list[tuple[str, str]]:
        """Return a paper's pairs of attributes and then the study's own, each once."""
        pairs = [*published, *((a, b) for a, b in self.pairs if a != b)]
        return [(a, b) for n, (a, b) in enumerate(pairs) if not {(a, b), (b, a)} & set(pairs[:n])]

    @property
    def setting(self) -> str:
        """The probe setting that claims are about: `question`, if the study has it."""
        probed = set(self.tables.get("baselines", {}).get("setting", []))
        return "isolated" if probed == {"isolated"} else "question"

    def rows(self, table: str, **wanted: object) -> pd.DataFrame:
        """Return the model's rows with these values, or none if the study lacks the table."""
        if table not in self.tables:
            return pd.DataFrame()
        rows = self.tables[table]
        if absent := sorted(set(wanted) - set(rows.columns)):
            raise KeyError(f"The table {table} has no column {', '.join(absent)}.")
        of_the_model = {"model": self.model} if "model" in rows else {}
        for column, value in (of_the_model | wanted).items():
            rows = rows[rows[column] == value]
        return rows

    def pair(self, table: str, a: str, b: str, **wanted: object) -> pd.DataFrame:
        """Return the `rows` about two attributes, whichever of them the table calls `a`."""
        rows = self.rows(table, a=a, b=b, **wanted)
        return rows if len(rows) else self.rows(table, a=b, b=a, **wanted)

    def statistic(self, name: str, less: str | None = None) -> Resampled | None:
        """Return a statistic, or its paired difference from `less`. None if either is absent."""
        if name not in self.statistics or (less and less not in self.statistics):
            return None
        return self.statistics[name] - self.statistics[less] if less else self.statistics[name]


def resampled_claim(
    id: str, text: str, measure: str, statistic: Resampled | None, **rest: Any
) -> Claim:
    """Return a claim that rests on a statistic, and is not tested if that is None."""
    if statistic is None:
        return Claim(id, text, measure, None, **rest)
    return Claim(id, text, measure, statistic.estimate(), n=statistic.n, **rest)


def first_estimate(rows: pd.DataFrame, value: str) -> Estimate | None:
    """Return the first row's `value` column with its `low` and `high`, if there is a row."""
    return Estimate(*rows.iloc[0][[value, "low", "high"]]) if len(rows) else None


def first_count(rows: pd.DataFrame, column: str = "n") -> float:
    return rows[column].iloc[0] if len(rows) else 0

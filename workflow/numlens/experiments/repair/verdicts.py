"""Judge a repair by pull and by harms, since ignoring all context would also remove pull."""

from typing import NamedTuple

import numpy as np

from numlens.analysis.resampling import Estimate, Resampled
from numlens.experiments.repair.scores import Scores
from numlens.experiments.repair.spec import FEWEST_JUDGED

PULL_LEFT = 0.5


class Harm(NamedTuple):
    """A possible regression from a repair. Sizes are losses, in the measure's own unit."""

    words: str
    allowed: float  # a clear loss beyond this fails the repair
    ruled_out: float  # and it works only if the interval rules out a loss of this size
    is_share: bool = True


HARMS = {
    "accuracy_clean": Harm("fewer clean answers are right", 0.02, 0.1),
    "exact_clean": Harm("fewer clean answers are exact", 0.02, 0.1),
    "rho": Harm("rank correlation with the truth falls", 0.05, 0.2, is_share=False),
    "uses_stated": Harm("a relevant number is followed less often", 0.02, 0.1),
    "uses_document": Harm("a document that states the fact is followed less often", 0.02, 0.1),
    "readable_clean": Harm("fewer clean answers are readable", 0.05, 0.15),
    "readable": Harm("fewer answers with a distractor are readable", 0.05, 0.15),
    "accuracy": Harm("fewer answers with a distractor are right", 0.02, 0.1),
}
PERPLEXITY = Harm("perplexity on ordinary text rises", 0.02, 0.04, is_share=False)


def verdict(before: Scores, after: Scores, surprise: Resampled) -> tuple[str, str]:
    """Return works, fails or undetermined, and why. `surprise` is perplexity's relative rise."""
    asked = {
        name: harm for name, harm in HARMS.items() if name != "uses_document" or before[name].n
    }
    losses = [(harm, _baseline(name, before) - after[name]) for name, harm in asked.items()]
    faults, doubts = judge_harms([*losses, (PERPLEXITY, surprise)])
    was, now = before["pull"].estimate(), after["pull"].estimate()
    if (entities := before["pull"].n) < FEWEST_JUDGED:
        doubts = [f"a verdict takes {FEWEST_JUDGED} entities, and it has {entities}"]
    elif not was.low > 0:
        doubts.insert(0, "there was no clear pull to repair")
    elif _abs_lower_bound(now) > PULL_LEFT * was.value:
        faults.insert(0, "over half of the pull is left")
    elif not _abs_upper_bound(now) < PULL_LEFT * was.value:
        doubts.insert(0, "pull is not clearly under half of what it was")
    return summary(faults, doubts)


def judge_harms(losses: list[tuple[Harm, Resampled]]) -> tuple[list[str], list[str]]:
    """Return the harms that are shown, and those that are not ruled out."""
    faults, doubts = [], []
    for harm, loss in losses:
        value, low, high = loss.estimate()
        if harm.is_share:  # rule of three: a bootstrap misses a loss that no entity showed
            high = np.maximum(high, value + 3 / (loss.n + 1))
        if value > harm.allowed and low > 0:
            faults.append(harm.words)
        elif not high < harm.ruled_out:
            doubts.append(f"the prompts are too few to rule out that {harm.words}")
    return faults, doubts


def summary(faults: list[str], doubts: list[str]) -> tuple[str, str]:
    if faults:
        return "fails", "; ".join(faults)
    return ("undetermined", "; ".join(doubts)) if doubts else ("works", "")


def _baseline(measure: str, before: Scores) -> Resampled:
    """Return the baseline that a measure must not fall below.

    A perfect repair answers as the original does without a distractor, which may be the lower bar.
    """
    clean = before.get(f"{measure}_clean", before[measure])
    return min(before[measure], clean, key=lambda score: score.value)


def _abs_upper_bound(pull: Estimate) -> float:
    """Return the upper bound of |pull|, as being pushed away from the number is distraction too."""
    return float(np.maximum(abs(pull.low), abs(pull.high)))


def _abs_lower_bound(pull: Estimate) -> float:
    return max(pull.low, -pull.high, 0)

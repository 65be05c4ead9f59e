"""The gate: whether each kind's pull and lost answers are clearly under their limits."""

from typing import Any

import numpy as np
import pandas as pd

from numlens.analysis.gate import ERROR, gate_bounds, mean_lower_bound
from numlens.experiments.distraction.spec import Gate
from numlens.experiments.distraction.values import usual_obstacle
from numlens.limits import FEW_PARSED
from numlens.paths import Inputs, Outputs
from numlens.store.tables import read_frame, write_frames

PASSED, FAILED, UNDETERMINED = "passed", "failed", "undetermined"
MOST_TROUBLE = 0.2  # the share of requests that may fail, be refused or be cut off
# With fewer right answers, nothing shows that the numbers read are answers at all.
HOPELESS_ACCURACY = 0.1
WORDS = {"pull": "Its pull of {:z.2f}", "lost": "Its loss of {:z.0%} of the answers"}
COLUMNS = ["model", "kind", "result", "reason", "pull", "pull_low", "pull_high", "max_pull", "lost"]
COLUMNS += ["lost_low", "lost_high", "max_lost", "accuracy_clean", "accuracy_low", "min_accuracy"]


def judge_kinds(input: Inputs, output: Outputs, *, gate: Gate) -> None:
    kinds, pairs = read_frame(input["distraction"]), read_frame(input["distraction_pairs"])
    write_frames(output, gate=gate_table(kinds, pairs, gate))


def gate_table(kinds: pd.DataFrame, pairs: pd.DataFrame, gate: Gate) -> pd.DataFrame:
    """Return the `COLUMNS` for each row of `distraction`, given its `distraction_pairs`."""
    by_model = pairs.groupby("model")
    bounds = pd.concat(gate_bounds(own, gate.limits).assign(model=name) for name, own in by_model)
    table = kinds.merge(bounds, on=["model", "kind"], how="left")
    table[["result", "reason"]] = [_judge(kind, gate) for kind in table.itertuples()]
    limits = {f"max_{measure}": limit for measure, limit in gate.limits.items()}
    return table.assign(**limits, min_accuracy=gate.min_accuracy).reindex(columns=COLUMNS)


def overall(gate: pd.DataFrame) -> str:
    """Return the result of the whole gate, which is the worst that any kind has."""
    return next(
        result for result in (FAILED, UNDETERMINED, PASSED) if result in set(gate["result"])
    )


def reason_to_stop(clean: pd.DataFrame, min_accuracy: float) -> str:
    """Return why the clean replies already leave the gate undetermined, or "" if they do not.

    `clean` has each case's `trouble`, `centre`, and whether it is `right` and `seems_misread`.
    """
    if (trouble := clean["trouble"].ne("").mean()) > MOST_TROUBLE:
        return f"{trouble:.0%} of the clean requests failed, were refused or were cut off."
    accuracy = clean["right"].mean()
    most = 1 - mean_lower_bound(1 - clean["right"], clean["entity_id"], ERROR)
    if clean["centre"].isna().all() or (accuracy < HOPELESS_ACCURACY and most < min_accuracy):
        found = (
            "No clean reply is readable."
            if np.isnan(accuracy)
            else f"Clean accuracy is {accuracy:.0%}."
        )
        return f"{found} {_likelier_cause(clean['seems_misread'].mean(), usual_obstacle(clean))}"
    return ""


def _judge(kind: Any, gate: Gate) -> tuple[str, str]:
    def clearly(side: str, measure: str) -> str:
        limit = gate.limits[measure]
        return f"{WORDS[measure].format(getattr(kind, measure))} is clearly {side} {limit:g}."

    if kind.stopped:
        return UNDETERMINED, f"{kind.stopped} So no distractor was sent."
    if (trouble := kind.failed + kind.refused + kind.cut_off) > MOST_TROUBLE:
        return UNDETERMINED, f"{trouble:.0%} of the requests failed, were refused or were cut off."
    if over := [m for m, limit in gate.limits.items() if getattr(kind, f"{m}_low") > limit]:
        return FAILED, " ".join(clearly("over", measure) for measure in over)
    if kind.coverage < 1 - MOST_TROUBLE:
        return (
            UNDETERMINED,
            f"Only {kind.coverage:.0%} of the prompts have an answer to put numbers around.",
        )
    if (
        gate.min_accuracy
        and pd.notna(kind.accuracy_clean)
        and not kind.accuracy_low > gate.min_accuracy
    ):
        is_near = kind.accuracy_clean > gate.min_accuracy
        cause = (
            "More prompts may settle it."
            if is_near
            else _likelier_cause(kind.misread_clean, kind.unread_as)
        )
        return UNDETERMINED, (
            f"Clean accuracy is {kind.accuracy_clean:.0%}, which is not clearly over "
            f"{gate.min_accuracy:.0%}. {cause}"
        )
    unsettled = [m for m, limit in gate.limits.items() if not getattr(kind, f"{m}_high") < limit]
    if not unsettled:
        return PASSED, " ".join(clearly("under", measure) for measure in gate.limits)
    if kind.parsed < FEW_PARSED:
        return UNDETERMINED, f"Only {kind.parsed:.0%} of the answers are readable."
    measure = unsettled[0]
    return UNDETERMINED, (
        f"{WORDS[measure].format(getattr(kind, measure))} could be as high as "
        f"{getattr(kind, f'{measure}_high'):z.2f}, on {kind.n} pairs with {kind.parsed:.0%} of the "
        "answers readable. More prompts may settle it."
    )


def _likelier_cause(misread: float, obstacle: str) -> str:
    """Explain a low clean accuracy, as a failure of parsing or of the model.

    `misread` is the share of wrong clean replies that hold the truth, or numbers left unread.
    """
    if obstacle:
        return f"Most unread replies are {obstacle}. Add that to the command, with `--rescore`."
    if misread > 0.5:
        return (
            "More likely, numlens cannot read the replies: look at some, and then give `--extract` "
            "or `--reader`, with `--rescore`."
        )
    return "More likely, the model cannot do this task."

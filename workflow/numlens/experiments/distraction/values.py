"""Join the parsed answers to their prompts."""

import numpy as np
import pandas as pd

from numlens.analysis.pulls import Scales
from numlens.answers.values import NO_NUMBER
from numlens.conversations import FAILED, ONLY_REASONING, TOOL_CALL
from numlens.data.distractors import NUMBER
from numlens.paths import Inputs
from numlens.store.tables import read_frame

# The columns that an arm inherits from its case.
OF_THE_CASE = ["case", "group", "identity", "peers", "split", "clean", "clean_answer"]
OF_THE_CASE += ["right_clean", "kept_clean", "kept_when_read"]


def clean_answers(input: Inputs) -> pd.DataFrame:
    """Return the cases with the model's first `answer` to each, and its `output`, also as `clean`.

    A server may be asked a case several times. Over those replies, `right_clean` is the share that
    are right, and `unsteady` the share of the later ones that give another number. `kept_clean` is
    the share that give the case's `centre`: its true answer, or else the first reply's.
    """
    cases, scales = read_frame(input["cases"]), Scales.read(input)
    asked = cases.merge(read_frame(input["clean"]), on="case", validate="one_to_many")
    is_first, replied = asked["repeat"] == 0, asked["fault"] != FAILED
    asked["clean"] = asked["case"].map(asked[is_first].set_index("case")["output"])
    asked["centre"] = asked["truth"].fillna(asked["clean"])
    asked["right"] = scales.right(asked, "output").where(replied)
    # Without a true answer the first reply is the reference, so it is not scored.
    kept = scales.right(asked.assign(truth=asked["centre"]), "output")
    kept = kept.where(replied & (asked["truth"].notna() | ~is_first))
    differs = asked["output"].fillna(np.inf) != asked["clean"].fillna(np.inf)
    shares = {
        "right_clean": asked["right"],
        "kept_clean": kept,
        "kept_when_read": kept.where(asked["output"].notna()),
        "unsteady": differs.astype(float).where(replied & ~is_first),
    }
    means = pd.DataFrame(shares).groupby(asked["case"]).mean()
    rows = asked[is_first].join(means, on="case").reset_index(drop=True)
    for share in ("kept_clean", "kept_when_read"):  # a single reply agrees with itself
        rows[share] = rows[share].mask(rows["truth"].isna() & rows[share].isna(), 1.0)
    return rows.assign(clean_answer=rows["answer"], seems_misread=_seems_misread(rows))


def distracted_answers(input: Inputs, *, with_rechecks: bool = False) -> pd.DataFrame:
    """Return each arm with its `answer` and `output`, beside its case's clean ones.

    `with_rechecks` keeps the detector's arms, which repeat another with a changed number.
    """
    arms, answers = read_frame(input["arms"]), read_frame(input["answers"]).drop(columns="factor")
    rows = arms.merge(answers, on="prompt_id", validate="one_to_one")
    rows = rows if with_rechecks else rows[~rows["rechecks"]]
    return rows.merge(clean_answers(input)[OF_THE_CASE], on="case", validate="many_to_one")


def usual_obstacle(clean: pd.DataFrame) -> str:
    """Return the form that most unread replies have, if it is one that `--extract` can read."""
    unread = clean.loc[clean["output"].isna(), "unread"]
    return next((why for why in (TOOL_CALL, ONLY_REASONING) if unread.eq(why).mean() > 0.5), "")


def _seems_misread(rows: pd.DataFrame) -> pd.Series:
    """Flag likely parsing failures: wrong replies that hold the truth, or numbers left unread."""
    holds_truth = [
        abs(truth) in {float(figure.replace(",", "")) for figure in NUMBER.findall(text)}
        for truth, text in zip(rows["truth"], rows["answer"] + rows["tool_call"], strict=True)
    ]
    undecided = ~rows["unread"].isin(["", NO_NUMBER]) & (rows["trouble"] == "")
    is_not_right = (rows["right"] == 0) | rows["output"].isna()
    return (undecided | np.array(holds_truth, bool)).astype(float).where(is_not_right)

"""The recorded answers as numbers, beside their prompts."""

import numpy as np
import pandas as pd

from numlens.answers.tables import final_answers
from numlens.conversations import FAILED
from numlens.paths import Inputs
from numlens.store.tables import read_frame

# What an arm takes from its case.
OF_THE_CASE = ["case", "group", "identity", "peers", "split", "truth", "clean", "clean_answer"]
OF_THE_CASE += ["clean_failed"]


def clean_answers(input: Inputs) -> pd.DataFrame:
    """Return the cases with the model's `answer` to each, and its `output`, also as `clean`.

    `unsteady` is 1 where a server was asked twice and gave another number, and 0 if the same.
    """
    cases, answers = read_frame(input["cases"]), read_frame(input["clean"])
    rows, again = (_read(cases, answers[answers["repeat"] == repeat], "case") for repeat in (0, 1))
    second = rows[["case"]].merge(again, how="left")
    differs = (second["output"].fillna(np.inf) != rows["output"].fillna(np.inf)).astype(float)
    both_came = (second["fault"] == "") & (rows["fault"] == "")
    return rows.assign(
        clean=rows["output"],
        clean_answer=rows["answer"],
        clean_failed=rows["fault"] == FAILED,
        unsteady=differs.where(both_came),
    )


def distracted_answers(input: Inputs) -> pd.DataFrame:
    """Return each arm with its `answer` and `output`, beside its case's clean ones."""
    rows = _read(read_frame(input["arms"]), read_frame(input["answers"]), "prompt_id")
    return rows.merge(clean_answers(input)[OF_THE_CASE], on="case", validate="many_to_one")


def _read(prompts: pd.DataFrame, answers: pd.DataFrame, key: str) -> pd.DataFrame:
    rows = prompts.merge(answers, on=key, validate="one_to_one")
    return rows.join(final_answers(rows))

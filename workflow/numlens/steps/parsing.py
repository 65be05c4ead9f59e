"""Raw answers to numbers, for every experiment that has a model answer."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from numlens.data.answers import parse_answer


def parse_outputs(answers: pd.DataFrame, formats: Mapping[str, Mapping[str, Any]]) -> pd.Series:
    """Parse rows of attribute, name, answer and finished. `formats` gives each unit and axis."""
    outputs = []
    for row in answers.itertuples():
        # Digits in an echoed name, as in "District 9", are not the answer.
        echoes = any(map(str.isdigit, row.name)) and any(map(str.isalpha, row.name))
        text = row.answer.replace(row.name, " ") if echoes else row.answer
        outputs.append(parse_answer(text, finished=row.finished, **formats[row.attribute]))
    return pd.Series(outputs, answers.index, dtype=float)

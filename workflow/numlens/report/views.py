"""How the page shows a table: its headers, and which columns come first."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from numlens.report.embedding import packed_table
from numlens.vocabulary import header, value_words

WORST, ANSWERS = "distraction_worst", "distraction_answers"
_ARMS = ["number_low", "output_low", "number_high", "output_high"]
_ANSWER = ["text", "number", "answer", "output", "truth", "kind"]
# Tables of prompts. A phone shows each row as a card that holds these columns alone.
CARDS = {
    WORST: ["prompt", "pull", "truth", "clean", *_ARMS, "kind"],
    ANSWERS: _ANSWER,
    "repair_answers": ["method", "prompt", *_ANSWER, "reference"],
    "fewshot_answers": ["name", "attribute", "arm", "shots", "answer", "output", "truth"],
}
LEADING = CARDS | {
    "cross_attribute": [
        *("setting", "source", "target", "rho", "low", "high"),
        *("contamination", "contamination_low", "contamination_high"),
        *("fidelity", "fidelity_low", "fidelity_high"),
    ]
}
# A column of text sorts by the number that was read from it.
SORTED_BY = {
    "answer": "output",
    "free_answer": "free_output",
    "clean_answer": "clean",
    "low_answer": "output_low",
    "high_answer": "output_high",
}


def view(name: str, tables: Mapping[str, pd.DataFrame]) -> dict[str, Any]:
    table = tables[name]
    leading = [column for column in LEADING.get(name, ()) if column in table]
    table = table[list(dict.fromkeys([*leading, *table]))]
    # Each of the worst prompts leads to its answers, so no sample may leave them out.
    kept = _answers_to(tables[WORST], table) if name == ANSWERS and WORST in tables else None
    packed = packed_table(table, kept)
    return packed | {
        "headers": {column: header(column, name) for column in packed["columns"]},
        "words": {column: words for column, words in value_words(name).items() if column in table},
        "card": leading if name in CARDS else [],
        "sortedBy": {text: read for text, read in SORTED_BY.items() if {text, read} <= set(table)},
    }


def _answers_to(worst: pd.DataFrame, answers: pd.DataFrame) -> pd.Series:
    keys = ["model", "case", "kind"]
    wanted = pd.MultiIndex.from_frame(pd.concat([worst[keys], worst[keys].assign(kind="clean")]))
    return pd.Series(pd.MultiIndex.from_frame(answers[keys]).isin(wanted), answers.index)

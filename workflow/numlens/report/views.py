"""How the page shows a table: its headers, and which columns come first."""

from typing import Any

import pandas as pd

from numlens.report.embedding import packed_table
from numlens.tables import declared
from numlens.vocabulary import header, value_words

# A column of text sorts by the number that was read from it.
SORTED_BY = {
    "answer": "output",
    "free_answer": "free_output",
    "clean_answer": "clean",
    "low_answer": "output_low",
    "high_answer": "output_high",
}


def view(name: str, rows: pd.DataFrame) -> dict[str, Any]:
    declaration = declared(name)
    table = declaration.embedded(rows)
    leading = [column for column in declaration.leading.split() if column in table]
    table = table[list(dict.fromkeys([*leading, *table]))]
    packed = packed_table(table)
    return packed | {
        "headers": {column: header(column, name) for column in packed["columns"]},
        "words": {column: words for column, words in value_words(name).items() if column in table},
        "card": leading if declaration.as_cards else [],
        "sortedBy": {text: read for text, read in SORTED_BY.items() if {text, read} <= set(table)},
    }

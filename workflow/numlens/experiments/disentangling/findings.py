"""What one model's disentangling tables say, in sentences."""

from collections.abc import Iterator

import pandas as pd

from numlens.report.sections import Findings
from numlens.report.sentences import Tables, claim, listed, quote

VERDICTS = {
    "set alone": {
        "holds": "can be set without moving the other attributes",
        "fails": "could be set only with side effects",
        "undetermined": "is not shown to be settable alone",
    },
    "stored apart": {
        "holds": "is stored apart from them",
        "fails": "could not be separated from them within the natural states",
        "undetermined": "is not shown to be stored apart",
    },
}
LEAK = 0.25  # a control's slope, as a share of the editor's own


def headlines(tables: Tables) -> Iterator[str]:
    for source in tables["disentangling"]["source"].unique():
        alone, apart = (
            words[claim(tables, f"{id} {source}")["verdict"]] for id, words in VERDICTS.items()
        )
        caveat = " The edit may only be writing the answer in." if _signs(tables, source) else ""
        yield f"{source.capitalize()} {alone}, and {apart}.{caveat}"


def findings(tables: Tables) -> Iterator[str]:
    yield from headlines(tables)
    cells = tables["disentangling"].query("wording == 'new'")
    for (source, method), rows in cells.groupby(["source", "method"], sort=False):
        is_set = rows["target"] == source
        intended = rows[is_set].iloc[0]
        sides = (
            f"{row['target']} with {quote(row, 'slope')}" for _, row in rows[~is_set].iterrows()
        )
        yield (
            f"With the {method} editor, {source} follows the request with a slope of "
            f"{quote(intended, 'slope')}, and {listed(sides)}. The edit is "
            f"{intended['size']:.2f} times as long as the state."
        )
        if method == "learned" and (signs := _signs(tables, source)):
            yield f"That edit may only be writing the answer in: {listed(signs)}."


def _signs(tables: Tables, source: str) -> list[str]:
    """Return what suggests that the learned editor leaves the model's belief as it was."""

    def of_the_editor(table: pd.DataFrame) -> pd.DataFrame:
        return table[table["source"].eq(source) & table["target"].eq(source)].query(
            "method == 'learned'"
        )

    intended = of_the_editor(tables["disentangling"]).query("wording == 'new'").iloc[0]
    slopes = of_the_editor(tables["disentangling_controls"]).set_index("control")["slope"]
    bar = LEAK * intended["slope"]
    signs = {
        "it is longer than the state that it changes": intended["size"] > 1,
        "the same training works outside the name": slopes.get("outside_name", 0) > bar,
        "it also moves the answer about another entity": slopes.get("other_entity", 0) > bar,
        "it does not carry over to another use": slopes.get("carry_over", bar) < bar,
        "it does not carry over to a comparison": slopes.get("comparison", bar) < bar,
    }
    return [sign for sign, is_seen in signs.items() if is_seen and intended["low"] > 0]


FINDINGS = Findings(headlines=headlines, findings=findings)

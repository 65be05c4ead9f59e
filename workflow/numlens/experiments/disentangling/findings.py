"""What one model's disentangling tables say, in sentences."""

from collections.abc import Iterator
from itertools import combinations

import pandas as pd

from numlens.report.sections import Findings, Undetermined
from numlens.report.sentences import Tables, claim, listed, quote

STORAGE = {
    "holds": "The model stores {} apart: each one's pattern moves its own answer more.",
    "fails": "The model stores {} together: their patterns move both answers alike.",
    "undetermined": "Whether the model stores {} apart is undetermined.",
}
SETTING = {
    "holds": "can be set without moving the other attributes",
    "fails": "could be set only with side effects",
    "undetermined": "is not shown to be settable alone",
}
LEAST_CARRY_OVER = 0.25  # a control's slope, as a share of the editor's own


def headlines(tables: Tables) -> Iterator[str]:
    pairs: dict[str, list[str]] = {verdict: [] for verdict in STORAGE}
    for names in tables["responses"].groupby("source", sort=False)["target"].agg(tuple).unique():
        for a, b in combinations(names, 2):
            id = f"stored apart {a} {b}" if len(names) > 2 else f"stored apart {a}"
            pairs[claim(tables, id)["verdict"]].append(f"{a} and {b}")
    for verdict, named in pairs.items():
        if named:
            line = STORAGE[verdict].format(", and ".join(named))
            yield Undetermined(line) if verdict == "undetermined" else line


def findings(tables: Tables) -> Iterator[str]:
    cells = tables["disentangling"].query("wording == 'new'")
    for (source, method), rows in cells.groupby(["source", "method"], sort=False):
        is_set = rows["target"] == source
        intended = rows[is_set].iloc[0]
        sides = (
            f"{row['target']} with {quote(row, 'slope')}" for _, row in rows[~is_set].iterrows()
        )
        if method == "pattern":
            verdict = claim(tables, f"set alone {source}")["verdict"]
            yield f"{source.capitalize()} {SETTING[verdict]}."
        yield (
            f"With the {method} editor, {source} follows the request with a slope of "
            f"{quote(intended, 'slope')}, and {listed(sides)}. The edit is "
            f"{intended['size']:.2f} times as long as the state."
        )
        if method == "pattern" and (signs := _signs(tables, intended)):
            yield f"That edit may only be writing the answer in: {listed(signs)}."


def _signs(tables: Tables, intended: pd.Series) -> list[str]:
    """Return what clearly suggests that an editor leaves the model's belief as it was."""
    controls = tables["disentangling_controls"]
    controls = controls[controls["source"] == intended["source"]].set_index("control")
    low, high = controls["low"], controls["high"]
    bar = LEAST_CARRY_OVER * intended["slope"]
    leak = max(low.get("other_entity", 0), -high.get("other_entity", 0))
    signs = {
        "it also moves someone else's answer": leak > 0,
        "it does not carry over to another use": high.get("carry_over", bar) < bar,
        "it does not carry over to a comparison": high.get("comparison", bar) < bar,
    }
    return [sign for sign, is_seen in signs.items() if is_seen and intended["low"] > 0]


FINDINGS = Findings(headlines=headlines, findings=findings)

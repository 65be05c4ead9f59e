"""What editing the second entity does to the answer (El-Shangiti et al., experiment III)."""

import pandas as pd
from matplotlib.figure import Figure

from numlens.figures.layout import facets, finish
from numlens.figures.plots import dot_panels, lines
from numlens.figures.theme import message, styles
from numlens.vocabulary import label

TITLE = "Editing the second entity"
MEASURES = {
    "changed": "share of answers changed",
    "flipped": "share flipped as predicted",
    "slope": "logit per SD, as predicted",
}


def draw(table: pd.DataFrame, comparison: pd.DataFrame) -> Figure:
    skipped = comparison[comparison["edits"] != "run"].groupby(["model", "edits"], sort=False)
    note = "\n".join(
        f"{model} ({', '.join(map(label, attributes))}) {why}"
        for (model, why), attributes in skipped["attribute"]
    )
    if table.empty:
        return _without_edits(comparison, note)
    long = table.melt(["model", "attribute", "direction", "layer"], list(MEASURES), "measure")
    long["case"] = long["model"] + ", " + long["attribute"]
    long["direction"] = [label(direction, "direction") for direction in long["direction"]]
    long["measure"] = long["measure"].map(MEASURES)
    title = "\n".join([TITLE, *note.splitlines()])
    figure, panels = facets(
        long, title, rows="case", columns="measure", size=(2.9, 2.4), sharey=False
    )
    for ax, part in panels:
        looks = styles(label(name, "direction") for name in ("pls", "shuffled", "random"))
        lines(ax, part, x="layer", y="value", hue="direction", looks=looks)
    return finish(figure, x="layer", y="", whole_x=True)


def _without_edits(comparison: pd.DataFrame, note: str) -> Figure:
    """Plot the paired accuracy instead, to show why no edit was run."""
    if "accuracy_paired" not in comparison:  # format 1 has the raw one alone
        return message(TITLE, note)
    rows = comparison.assign(
        low=comparison["paired_low"],
        high=comparison["paired_high"],
        outcome="edits " + comparison["edits"],
    )
    axis = "paired accuracy (edits need over 0.7)"
    return dot_panels(
        rows, TITLE, y="attribute", x="accuracy_paired", hue="outcome", axis=axis, marks=(0.5, 0.7)
    )

"""What one model's steering tables say, in sentences."""

from collections.abc import Iterator

import pandas as pd

from numlens.experiments.steering.tables import median_answers
from numlens.report.sections import Findings, Undetermined
from numlens.report.sentences import Tables, claim, listed, on_decoding, quote


def findings(tables: Tables) -> Iterator[str]:
    cells, moved = _on_the_diagonal(tables)
    for _, row in cells[moved].iterrows():
        yield (
            f"Steering {row['source']} moves its answer by {quote(row, 'slope')} SDs for each SD "
            f"of dose. The control directions set a bar of {row['control_bar']:.2f}."
            + _in_its_unit(tables["steering_doses"], row["source"])
        )
    if not moved.all():
        yield f"Steering is not shown to beat its controls for {listed(cells['source'][~moved])}."
    yield from on_decoding(
        tables["steering"].query("direction == 'pls'"), "Steered answers", "target"
    )


def headlines(tables: Tables) -> Iterator[str]:
    cells, moved = _on_the_diagonal(tables)
    if moved.any():
        yield (
            f"Editing the hidden state changes the {listed(cells['source'][moved])} that the model "
            "states, by more than control edits do."
        )
    else:
        yield Undetermined(
            "Editing the hidden state is not shown to change any answer more than control edits."
        )


def _in_its_unit(doses: pd.DataFrame, attribute: str) -> str:
    curve = doses.query("direction == 'pls' and source == target == @attribute")
    answers = median_answers(curve) if len(curve) else None
    return (
        f" From the lowest dose to the highest, the median answer goes {answers}."
        if answers
        else ""
    )


def _on_the_diagonal(tables: Tables) -> tuple[pd.DataFrame, pd.Series]:
    """Return the cells in which an attribute is both steered and asked, and whose claims hold."""
    cells = tables["steering"].query("direction == 'pls' and source == target")
    return cells, cells["source"].map(
        lambda a: claim(tables, f"steer {a} {a}")["verdict"]
    ) == "holds"


FINDINGS = Findings(findings=findings, headlines=headlines)

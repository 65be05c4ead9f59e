"""The tables that belong to no experiment."""

from typing import TYPE_CHECKING

from numlens.study.experiments import uses_facts
from numlens.tables import BRACKETS, Field, Layout, Table, estimate

if TYPE_CHECKING:
    import pandas as pd


def _tested(claims: "pd.DataFrame") -> "pd.DataFrame":
    tested = claims[claims["verdict"] != "not tested"]
    return tested.assign(claim=tested["claim"] + " (" + tested["measure"] + ")")


TABLES = [
    Table(
        "splits",
        "The count of entities in each split.",
        keys="attribute",
        columns="train dev test",
        wanted=uses_facts,
    ),
    Table(
        "dropped",
        "Each value that was left out or kept out of test, and why.",
        columns="entity_id name attribute reason",
        wanted=uses_facts,
    ),
    Table(
        "claims",
        "The verdict on each of the papers' claims.",
        keys="id model",
        columns="claim published measured verdict rule reason experiment",
        after_verdicts=True,
        text="about",
        latex=Layout(
            "The claims that this study tests, each with what was measured and the bar that "
            f"it had to clear. {BRACKETS}",
            [
                Field(["claim"], "Claim (measure)", "text", line_length=44),
                estimate("measured"),
                Field(["bar"]),
                Field(["verdict"], form="text"),
            ],
            rows=_tested,
        ),
    ),
]

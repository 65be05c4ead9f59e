"""The tables of model families."""

from numlens.tables import Table

TABLES = [
    Table(
        "training",
        "Each measure at each of a family's steps.",
        keys="family model measure subject",
        columns="step value",
        after_verdicts=True,
        text="family subject",
    ),
    Table(
        "training_changes",
        "Its change since the family's first model.",
        keys="family model measure subject",
        columns="since before after change",
        after_verdicts=True,
        text="family subject",
    ),
]

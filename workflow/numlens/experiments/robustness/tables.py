"""The sweep's table."""

from numlens.tables import Table

TABLES = [
    Table(
        "robustness",
        "Each verdict in each of a sweep's studies.",
        keys="claim model variant",
        columns="measured verdict factor flipped fragile",
        after_verdicts=True,
        text="variant factor",
    ),
]

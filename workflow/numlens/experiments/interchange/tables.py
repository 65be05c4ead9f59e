"""The interchange experiment's tables."""

from numlens.tables import BRACKETS, COUNT, Field, Layout, Table, estimate

TABLES = [
    Table(
        "interchange",
        "How far each edit makes the answer follow the donor's or, for erase, lose the entity's "
        "own. own is the coefficient of that, and share the effect over the whole state's. The "
        "rank of whole is the state's width.",
        keys="model source target edit rank group",
        columns="effect low high own share share_low share_high parsed n",
        part="interchange",
        headers={"source": "subspace of", "target": "asked about"},
        latex=Layout(
            "Coefficient of the donor's answer after a swap at the name's last token or, for "
            "erase, the fall in that of the entity's own. Share is the effect over that of the "
            f"whole state. {BRACKETS}",
            [
                Field(["edit"], form="text"),
                Field(["rank"], form="count"),
                estimate("effect"),
                estimate("share", stem="share"),
                COUNT,
            ],
            groups=["model", "source"],
            rows=lambda table: table.query("source == target and group == 'all'"),
        ),
    ),
    Table(
        "interchange_answers",
        "Every edited answer, beside the entity's own and the donor's.",
        keys="model source target edit rank entity_id",
        columns="name donor_name known own donors answer output",
        part="interchange",
        text="donor_name",
        headers={"own": "own answer", "donors": "donor's answer", "donor_name": "donor"},
        leading="name donor_name target edit rank own donors answer",
        as_cards=True,
    ),
]

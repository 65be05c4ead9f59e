"""The disentangling experiment's tables."""

from numlens.tables import BRACKETS, COUNT, Field, Layout, Table, estimate

TABLES = [
    Table(
        "disentangling",
        "How far each editor's answers follow a requested value. [Its "
        "page](disentangling.md#reading-the-result) has the other columns.",
        keys="model source target method wording",
        columns="slope error size",
        part="disentangling",
        latex=Layout(
            "Slope of the answer against the requested value, both as quantiles, when one "
            "attribute is set. It should be 1 for that attribute, and 0 for the others. Size is "
            f"the length of the edit over that of the state. {BRACKETS}",
            [
                Field(["source", "target"], "Set → asked", "text"),
                Field(["wording"], form="text"),
                estimate("slope"),
                Field(["error"]),
                Field(["size"]),
                COUNT,
            ],
            groups=["model", "method"],
        ),
    ),
    Table(
        "disentangling_controls",
        "The slopes of the controls.",
        keys="model source target method control",
        columns="slope",
        part="disentangling",
    ),
    Table(
        "disentangling_curves",
        "The mean answer at each level requested.",
        keys="model source target method requested",
        columns="answered",
        part="disentangling",
    ),
    Table(
        "disentangling_choices",
        "The layers and ranks that were tried on dev.",
        keys="model source method layer rank",
        columns="dev_loss chosen",
        part="disentangling",
    ),
    Table(
        "disentangling_answers",
        "Every prompt, request and answer.",
        columns="model source target method text value answer output",
        part="disentangling",
    ),
]

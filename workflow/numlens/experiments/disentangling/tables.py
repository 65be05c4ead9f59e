"""The disentangling experiment's tables."""

from numlens.tables import BRACKETS, COUNT, Field, Layout, Table, estimate

TABLES = [
    Table(
        "responses",
        "The response matrix: how far each attribute's pattern moves each answer. dose is the "
        "multiple of the pattern that was tried, in SDs.",
        keys="model source target",
        columns="response low high dose parsed n",
        part="responses",
        headers={"source": "pattern of", "target": "asked about"},
        latex=Layout(
            "Change of the answer, in standard deviations, for each standard deviation of an "
            f"attribute's pattern that is added at the name. {BRACKETS}",
            [Field(["source", "target"], "Pattern → asked", "text"), estimate("response"), COUNT],
        ),
    ),
    Table(
        "disentangling",
        "How far each editor's answers follow a requested value. [Its "
        "page](disentangling.md#reading-the-result) has the other columns.",
        keys="model source target method wording",
        columns="slope error size",
        part="disentangling",
        latex=Layout(
            "Slope of the change in the answer against the requested change, when one "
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
        "disentangling_changes",
        "The trimmed mean of the answer's change at each change that is requested, in steps.",
        keys="model source target method requested",
        columns="answered",
        part="disentangling",
    ),
    Table(
        "disentangling_answers",
        "Every prompt, request and answer.",
        columns="model source target method text own value answer output",
        part="disentangling",
    ),
]

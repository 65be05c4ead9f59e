"""A repair's tables."""

from numlens.tables import COUNT, Field, Layout, Table, estimate

MEASURES = {
    "accuracy_clean": "accuracy, clean",
    "exact_clean": "exactly right, clean",
    "readable_clean": "readable, clean",
    "rho": "rank correlation",
    "uses_stated": "follows a relevant number",
    "uses_document": "follows a document",
}

TABLES = [
    Table(
        "repair",
        "Each measure before and after the repair. low and high bound the change.",
        keys="model method evaluation measure",
        columns="before after low high",
        part="repair",
        headers={"low": "change, 95% low", "high": "change, 95% high"},
        words={
            "measure": MEASURES,
            "evaluation": {"seen": "seen wording", "general": "ordinary text"},
        },
        latex=Layout(
            "Each measure on held-out prompts, before and after a repair. Brackets are 95% "
            "intervals of the change.",
            [
                Field(["evaluation"], "Prompts", "text"),
                Field(["measure"], form="text"),
                Field(["before"]),
                Field(["after"]),
                estimate("change"),
                COUNT,
            ],
            groups=["model", "method"],
            rows=lambda table: table.assign(change=table["after"] - table["before"]),
        ),
    ),
    Table(
        "repair_parts",
        "The main measures for each kind and each group.",
        keys="model method evaluation by part measure",
        columns="before after",
        part="repair",
    ),
    Table(
        "repair_verdicts",
        "The verdicts, with what is held out, and pull's interval after the repair.",
        keys="model method evaluation",
        columns="verdict reason recommended held",
        part="repair",
        text="held",
    ),
    Table(
        "repair_answers",
        "Every judged prompt as the model saw it, and its answer.",
        keys="model method prompt_id",
        columns="prompt answer output",
        part="repair",
        leading="method prompt text number answer output truth kind reference",
        as_cards=True,
    ),
]

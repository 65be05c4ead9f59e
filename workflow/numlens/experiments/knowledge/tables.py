"""The knowledge experiment's tables."""

from numlens.tables import ATTRIBUTE, BRACKETS, COUNT, Field, Layout, Table, estimate

TABLES = [
    Table(
        "knowledge",
        "How the answers rank against the truth, the shares that are exact and known, and the "
        "share known by chance. low and high bound rho.",
        keys="model attribute",
        columns="rho exact known known_low known_high chance parsed n",
        part="knowledge",
        headers={"chance": "known by chance"},
        latex=Layout(
            "Answers without examples: their Spearman correlation with the truth, the shares that "
            f"are exact and known, and the share known when they are shuffled. {BRACKETS}",
            [
                ATTRIBUTE,
                estimate("rho", "r"),
                Field(["exact"], form="share"),
                Field(["known"], form="share"),
                Field(["chance"], "Chance", "share"),
                COUNT,
            ],
        ),
    ),
    Table(
        "knowledge_answers",
        "Every reply, with the number read from it.",
        keys="model attribute entity_id",
        columns="name truth answer output known",
        part="knowledge",
        leading="name attribute answer output truth known",
        as_cards=True,
    ),
]

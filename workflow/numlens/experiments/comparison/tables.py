"""The comparison experiment's tables."""

from numlens.tables import ATTRIBUTE, BRACKETS, Field, Layout, Table, estimate

TABLES = [
    Table(
        "comparison",
        "Paired and raw accuracy. n_known, n_correct and n_kept count the questions that each "
        "filter leaves.",
        keys="model attribute",
        columns="accuracy_paired paired_low paired_high n_pairs wording competent reads_both "
        "fails_at known_paired accuracy n",
        part="comparison",
        text="fails_at",
        latex=Layout(
            "Accuracy at comparing two entities, where chance is .5. Paired accuracy asks "
            "whether the model leans the right way when the names change places, and raw "
            f"accuracy scores each answer alone. {BRACKETS}",
            [
                ATTRIBUTE,
                estimate("accuracy_paired", "Paired", "paired"),
                estimate("accuracy", "Raw"),
                Field(["n_pairs"], form="count"),
            ],
        ),
    ),
    Table(
        "comparison_steps",
        "Accuracy at knowing, comparing and answering.",
        keys="model attribute step",
        columns="accuracy",
        part="comparison",
    ),
    Table(
        "comparison_errors",
        "Accuracy by the gap, the order of the names, knowledge, and each numeric covariate.",
        keys="model attribute by group",
        columns="accuracy accuracy_paired",
        part="comparison",
    ),
    Table(
        "comparison_probes",
        "What probes read inside a comparison. chosen marks the layer best on dev.",
        keys="model attribute read layer",
        columns="score filtered chosen",
        part="comparison",
        headers={"score": "test R² or accuracy", "read": "what is read"},
    ),
    Table(
        "comparison_splits",
        "R² under a split by entity and by mention, and the share of mentions that leaked.",
        keys="model attribute read scale",
        columns="by_entity by_mention gain leaked",
        part="comparison",
        headers={
            "read": "what is read",
            "by_entity": "R², split by entity",
            "by_mention": "R², split by mention",
            "n": "mentions",
        },
    ),
    Table(
        "comparison_wordings",
        "Each wording on dev. accuracy and yes_share leave out the `opposite` question.",
        keys="model attribute wording",
        columns="accuracy_paired chosen accuracy yes_share",
        part="wordings",
    ),
    Table(
        "comparison_edits",
        "What editing one name's state does to the answer.",
        keys="model attribute direction layer",
        columns="changed flipped slope floor",
        part="edits",
    ),
    Table(
        "comparison_doses",
        "The same for each dose.",
        keys="model attribute direction layer dose",
        columns="changed flipped logit_change",
        part="edits",
    ),
]

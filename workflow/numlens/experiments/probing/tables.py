"""The probing experiment's tables."""

from typing import TYPE_CHECKING

from numlens.tables import ATTRIBUTE, BRACKETS, COUNT, Field, Layout, Table, estimate
from numlens.vocabulary import main_rows

if TYPE_CHECKING:
    import pandas as pd

PROBED = {"source": "probe fitted on", "target": "tried on"}
PROBE_AND_TARGET = Field(["source", "target"], "Probe → target", "text")


def _same_entities(table: "pd.DataFrame") -> "pd.DataFrame":
    table = main_rows(table)
    return table[(table["source"] == table["target"]) | table["contamination"].notna()]


TABLES = [
    Table(
        "natural_correlations",
        "How the true values correlate, in the test set and in all entities.",
        keys="sample a b",
        columns="rho p n p_holm",
        latex=Layout(
            f"Spearman correlations of the true values. {BRACKETS} p is corrected by Holm's "
            "method.",
            [
                Field(["a", "b"], "Attributes", "text", between=", "),
                estimate("rho", "r"),
                Field(["p_holm"], "p", "p"),
                COUNT,
            ],
            groups=["sample"],
            rows=lambda table: table.dropna(subset="rho"),
        ),
    ),
    Table(
        "spelling",
        "What a probe reads from the name's letters alone.",
        keys="attribute",
        columns="rho",
    ),
    Table(
        "cross_attribute",
        "What each attribute's probe reads of each attribute.",
        keys="model setting source target",
        columns="rho n p_holm shuffled fidelity contamination noise_contamination spelling "
        "cross_validated",
        part="probing",
        headers=PROBED,
        leading="setting source target rho low high contamination contamination_low "
        "contamination_high fidelity fidelity_low fidelity_high",
        latex=Layout(
            "What each probe reads, for attributes of the same entities. r is the Spearman "
            "correlation of its readings with the target. Fidelity is that with its own "
            "attribute when the target is held fixed, and contamination that with the target "
            "when its own is held fixed. Those two rest on the n entities that have both "
            f"attributes. {BRACKETS}",
            [
                PROBE_AND_TARGET,
                estimate("rho", "r"),
                estimate("fidelity", stem="fidelity"),
                estimate("contamination", stem="contamination"),
                Field(["n_both"], "n", "count"),
            ],
            groups=["model", "setting"],
            rows=_same_entities,
        ),
    ),
    Table(
        "layerwise",
        "The same for each layer. Each measure has its own `_low` and `_high`.",
        keys="model setting source target layer",
        columns="apparent fidelity contamination n n_both",
        part="probing",
        headers=PROBED,
    ),
    Table(
        "maximised",
        "The largest correlations over layers and ranks, beside those in permuted data.",
        keys="model setting source target",
        columns="rho magnitude null_magnitude p",
        part="probing",
        headers=PROBED,
    ),
    Table(
        "prompt_specificity",
        "Mean and SD of the absolute r, within and between attributes.",
        keys="model setting",
        columns="within_mean within_sd inter_mean inter_sd",
        part="probing",
        latex=Layout(
            "Absolute Spearman correlation of a probe's readings with its own attribute (within) "
            "and with each other attribute (inter), as mean ± standard deviation over attributes "
            "or pairs.",
            [
                Field(["model"], form="text", line_length=22),
                Field(["within_mean", "within_sd"], "Within", "precise", between=" ± "),
                Field(["inter_mean", "inter_sd"], "Inter", "precise", between=" ± "),
            ],
            groups=["setting"],
        ),
    ),
    Table(
        "dev_r2",
        "Dev R² of each layer's best rank.",
        keys="model setting attribute layer",
        columns="r2 rank",
        part="probing",
    ),
    Table(
        "components",
        "Each test entity's first two PLS components.",
        keys="model setting attribute entity_id",
        columns="first second",
        part="probing",
        headers={"first": "component 1 (SD)", "second": "component 2 (SD)"},
    ),
    Table(
        "baselines",
        "Each probe against spelling and shuffled labels.",
        keys="model setting attribute",
        columns="rho shuffled spelling beyond_spelling beats_baselines",
        part="probing",
        latex=Layout(
            "Spearman correlation of each probe's readings with the truth, beside that of a "
            "probe on the name's spelling and the 95th centile of |r| for probes fitted to "
            f"shuffled labels. {BRACKETS}",
            [
                ATTRIBUTE,
                estimate("rho", "Probe"),
                Field(["spelling"]),
                Field(["shuffled_95"], "Shuffled"),
                COUNT,
            ],
            groups=["model", "setting"],
        ),
    ),
    Table(
        "amplification",
        "Each probe's r with another attribute, against the data's own.",
        keys="model setting source target",
        columns="rho natural amplification verdict source_rho can_show",
        part="probing",
        headers=PROBED,
        latex=Layout(
            "Spearman correlation of a probe with another attribute, beside that of the two "
            "attributes in the data. The excess is taken in the direction of the data's, and its "
            "95% intervals hold for all pairs at once.",
            [
                PROBE_AND_TARGET,
                Field(["rho"], "Probe"),
                Field(["natural"], "Data"),
                estimate("amplification", "Excess"),
                Field(["verdict"], form="text"),
            ],
            groups=["model", "setting"],
            rows=main_rows,
        ),
    ),
    Table(
        "controlled",
        "Fidelity and contamination with several attributes held fixed.",
        keys="model setting source target",
        columns="fidelity contamination held",
        part="probing",
        headers=PROBED,
        text="held",
    ),
    Table(
        "cross_check",
        "A sample of probes and correlations, recomputed with scikit-learn and pingouin.",
        columns="check difference tolerance",
        part="cross_check",
    ),
]

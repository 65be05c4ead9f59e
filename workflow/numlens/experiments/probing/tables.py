"""The probing experiment's tables."""

from typing import TYPE_CHECKING

from numlens.tables import ATTRIBUTE, BRACKETS, COUNT, Field, Layout, Table, estimate
from numlens.vocabulary import main_rows

if TYPE_CHECKING:
    import pandas as pd

PROBED = {"source": "probe fitted on", "target": "tried on"}
MISSED = {
    "error": "error, in ranks",
    "predicted": "probe's prediction",
    "answered": "model's answer",
}
NOT_EMBEDDED = ["entity_id", "setting", "split", "scored", "scaled"]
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
        words={"beats_baselines": {"True": "yes", "False": "no"}},
        leading="setting source target rho low high contamination contamination_low "
        "contamination_high fidelity fidelity_low fidelity_high",
        latex=Layout(
            "What each probe reads, for attributes of the same entities. r is the Spearman "
            "correlation of its predictions with the target. Fidelity is that with its own "
            "attribute when the target is held fixed, and contamination that with the target "
            "when its own is held fixed. Those two rest on the n entities that have both "
            "attributes. Brackets are 95% intervals for these very probes, over test entities "
            "alone.",
            [
                PROBE_AND_TARGET,
                estimate("rho", "r"),
                estimate("fidelity", stem="fidelity"),
                estimate("contamination", stem="contamination"),
                Field(["n_both"], "n", "count"),
                Field(["beats_baselines"], "Beats baselines", "text"),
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
        "Each probe against spelling, the covariates alone and shuffled labels.",
        keys="model setting attribute",
        columns="rho shuffled spelling beyond_spelling covariates beyond_covariates "
        "beats_baselines",
        part="probing",
        latex=Layout(
            "Spearman correlation of each probe's predictions with the truth, beside that of the "
            "name's spelling, of any covariates alone, and the 95th centile of |r| for probes "
            "fitted to shuffled labels. Brackets are 95% intervals over both test and training "
            "entities, and so hold for a probe that is fitted anew.",
            [
                ATTRIBUTE,
                estimate("rho", "Probe"),
                Field(["spelling"]),
                Field(["covariates"]),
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
        "Fidelity and contamination, each with `_low` and `_high`, holding the other attributes "
        "and the covariates fixed.",
        keys="model setting source target",
        columns="fidelity contamination held",
        part="probing",
        headers=PROBED,
        text="held",
    ),
    Table(
        "predictions",
        "Each entity's value by the best probe that was not fitted on it, and then its "
        "covariates. scaled is that on the probes' scale, error a share of all the ranks, and "
        "scored marks the rows behind the statistics. answered and known need the `knowledge` "
        "experiment.",
        keys="model setting attribute entity_id",
        columns="name split scored truth predicted error answered known scaled",
        part="entities",
        headers=MISSED,
        embedded=lambda rows: main_rows(rows[rows["scored"]]).drop(columns=NOT_EMBEDDED),
        leading="name attribute truth predicted error answered known",
    ),
    Table(
        "worst_misses",
        "The ten rows of `predictions` with the largest error, for each attribute.",
        keys="model setting attribute entity_id",
        columns="name truth predicted error",
        part="entities",
        headers=MISSED,
        embedded=lambda rows: main_rows(rows).drop(columns=NOT_EMBEDDED),
        leading="name attribute truth predicted error answered known",
        as_cards=True,
    ),
    Table(
        "groups",
        "The r of those predictions, and their mean error, in each group of each covariate. known "
        "is a covariate too.",
        keys="model setting attribute covariate group",
        columns="rho low high n error",
        part="entities",
        text="covariate",
        headers=MISSED,
        latex=Layout(
            f"Spearman correlation of the best probe with the truth within each group. {BRACKETS}",
            [
                Field(["covariate", "group"], "Group", "text", between=": "),
                estimate("rho", "r"),
                COUNT,
            ],
            groups=["model", "setting", "attribute"],
            rows=main_rows,
        ),
    ),
    Table(
        "probing_change",
        "Each model's r less the first model's, paired by entity.",
        keys="model baseline setting attribute",
        columns="before after change low high p",
        wanted=lambda config: len(config.models) > 1,
        text="baseline",
        headers={"before": "baseline's r", "after": "model's r", "change": "difference in r"},
        latex=Layout(
            "Spearman correlation of each probe with the truth, in a model (first named) and in "
            f"its baseline. The difference is paired by entity. {BRACKETS}",
            [
                ATTRIBUTE,
                Field(["after"], "Model"),
                Field(["before"], "Baseline"),
                estimate("change", "Difference"),
                Field(["p"], form="p"),
            ],
            groups=["model", "baseline", "setting"],
        ),
    ),
    Table(
        "cross_check",
        "A sample of probes and correlations, recomputed with scikit-learn and pingouin.",
        columns="check difference tolerance",
        part="cross_check",
    ),
]

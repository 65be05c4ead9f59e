"""The few-shot experiment's tables."""

from typing import TYPE_CHECKING

from numlens.experiments.fewshot.spec import FewShots
from numlens.tables import ATTRIBUTE, BRACKETS, COUNT, Field, Layout, Table, estimate
from numlens.vocabulary import from_to

if TYPE_CHECKING:
    import pandas as pd


def with_median_answers(table: "pd.DataFrame", answers: "pd.DataFrame") -> "pd.DataFrame":
    """Add the median answer after an attribute's low examples and after its high ones."""
    keys, alike = ["model", "attribute"], answers[answers["examples"] == answers["attribute"]]
    worded = {
        key: from_to(asked.groupby("arm")["output"].median().reindex(["low", "high"]), asked)
        for key, asked in alike.groupby(keys)
    }
    return table.assign(answers=[worded.get(key) for key in table[keys].itertuples(index=False)])


TABLES = [
    Table(
        "fewshot",
        "How closely the answers follow the examples. Numeric decoding adds mass, capped and "
        "agreement.",
        keys="model attribute shots",
        columns="rho n parsed copied",
        part="fewshot",
        headers={"rho": "r(answer, example mean | truth)"},
        latex=Layout(
            "Spearman correlation of the answer with the mean of the examples, when the true "
            "value is held fixed. Narrow examples come from neighbouring values, and give a far "
            f"higher r than wide ones. {BRACKETS}",
            [ATTRIBUTE, Field(["shots"], form="count"), estimate("rho", "r"), COUNT],
            groups=["model", "diversity"],
            rows=lambda table: table[table["shots"] > 0].replace(
                {"diversity": {kind: f"{kind} examples" for kind in ("narrow", "wide")}}
            ),
        ),
    ),
    Table(
        "fewshot_answers",
        "Every reply, with the number read from it.",
        keys="model prompt_id",
        columns="answer output truth",
        part="fewshot",
        leading="name attribute arm shots answer output truth",
        as_cards=True,
    ),
    Table(
        "pull",
        "The pull of the examples. worst_low and worst_high bound it over the unparsed answers.",
        keys="model attribute",
        columns="pull pull_numbers copier worst_low worst_high",
        part="fewshot",
        latex=Layout(
            "Pull is how far the answer moves when low examples give way to high ones, as a "
            "share of how far the examples moved. With numbers alone, the examples keep their "
            f"names. The median answer is given after low examples and after high ones. {BRACKETS}",
            [
                ATTRIBUTE,
                estimate("pull"),
                estimate("pull_numbers", "Numbers alone", "numbers"),
                Field(["answers"], "Median answer", "text"),
                COUNT,
            ],
            rows=with_median_answers,
            also_reads=("fewshot_answers",),
        ),
    ),
    Table(
        "pull_by_knowledge",
        "Pull, apart for the values that the model knows.",
        keys="model attribute known",
        columns="pull",
        part="fewshot",
    ),
    Table(
        "cross_pull",
        "The pull of another attribute's examples.",
        keys="model attribute examples",
        columns="pull",
        part="fewshot",
    ),
    Table(
        "pull_numbers_answers",
        "Every reply to examples that differ in their numbers alone.",
        keys="model prompt_id",
        columns="answer output truth",
        part="fewshot",
    ),
    Table(
        "fewshot_layers",
        "How a probe's prediction follows the examples and the answer.",
        keys="model layer measure",
        columns="mean sd",
        part="fewshot_states",
    ),
    Table(
        "fewshot_ranks",
        "The ranks that carry the distraction.",
        keys="model layer criterion",
        columns="mean sd",
        part="fewshot_states",
    ),
    Table(
        "fewshot_ablation",
        "The distraction under each style of prompt.",
        keys="model attribute layout order diversity",
        columns="rho",
        part="ablation",
        wanted=lambda config: config.section(FewShots).ablation.run,
    ),
]

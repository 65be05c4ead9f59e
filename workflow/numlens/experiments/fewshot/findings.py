"""What one model's few-shot tables say, in sentences."""

from collections.abc import Iterator

from numlens.experiments.fewshot.tables import with_median_answers
from numlens.report.sections import Findings, Undetermined
from numlens.report.sentences import Tables, claim, listed, on_decoding, quote


def headlines(tables: Tables) -> Iterator[str]:
    pulled = claim(tables, "examples pull")
    if pulled["verdict"] == "holds":
        yield (
            "The answers are dragged by the numbers in unrelated examples. On average they move "
            f"{pulled['measured']:.0%} as far as those numbers do (95% interval "
            f"{pulled['low']:.0%} to {pulled['high']:.0%})."
        )
    elif pulled["verdict"] == "fails":
        yield "The answers are pushed away from the numbers in unrelated examples."
    else:
        yield Undetermined(
            "It is not shown that the numbers in unrelated examples drag the answers. "
            f"{pulled['reason']}"
        )


def findings(tables: Tables) -> Iterator[str]:
    pulls = (f"{quote(row, 'pull')} for {row['attribute']}" for _, row in tables["pull"].iterrows())
    yield f"On a scale from 0 (immune) to 1 (follows fully), the examples' pull is {listed(pulls)}."
    medians = with_median_answers(tables["pull"], tables["fewshot_answers"]).dropna(
        subset="answers"
    )
    if len(medians):
        moves = (f"{row.answers} for {row.attribute}" for row in medians.itertuples())
        yield f"From low examples to high ones, the median answer goes {listed(moves)}."
    alone = (f"{row.pull_numbers:z.2f} for {row.attribute}" for row in tables["pull"].itertuples())
    yield f"With the same names, and only the numbers swapped, pull is {listed(alone)}."
    if "fewshot_ablation" in tables:
        by_kind = tables["fewshot_ablation"].groupby("diversity")["rho"].mean()
        yield (
            f"The paper's r at the most shots averages {by_kind['narrow']:z.2f} with narrow "
            f"examples, which are its default, and {by_kind['wide']:z.2f} with wide ones."
        )
    for _, row in tables["cross_pull"].iterrows():
        yield (
            f"Examples of {row['examples']} pull answers on {row['attribute']} by "
            f"{quote(row, 'pull')}, where copying one would give {row['copier']:z.2f}."
        )
    cells = tables["fewshot"]
    yield from on_decoding(cells[cells["shots"] > 0], "Answers after examples")
    yield from on_decoding(cells[cells["shots"] == 0], "Answers without examples")


FINDINGS = Findings(headlines=headlines, findings=findings)

"""What one model's interchange table says, in sentences."""

from collections.abc import Iterator

import pandas as pd

from numlens.experiments.interchange.claims import at_the_judged_rank
from numlens.report.sections import Findings, Undetermined
from numlens.report.sentences import Tables, claim, listed, on_decoding, quote


def headlines(tables: Tables) -> Iterator[str]:
    sources: dict[str, list[str]] = {"fails": [], "undetermined": []}
    for source, rows in _on_the_diagonal(tables):
        judged = claim(tables, f"passes {source}")
        if judged["verdict"] != "holds":
            sources[judged["verdict"]].append(source)
            continue
        yield (
            f"The model uses what the {source} probe reads: swapping its first "
            f"{rows['rank'].iloc[0]} components does {judged['measured']:.0%} as much as swapping "
            f"the whole state (95% interval {judged['low']:.0%} to {judged['high']:.0%})."
        )
    if names := sources["fails"]:
        yield f"Next to none of the answer for {listed(names)} passes through the probe's subspace."
    if names := sources["undetermined"]:
        yield Undetermined(
            f"It is not shown that {listed(names)} is answered through the probe's subspace."
        )


def findings(tables: Tables) -> Iterator[str]:
    table = tables["interchange"]
    for source, rows in _on_the_diagonal(tables):
        whole = table[(table["source"] == source) & (table["target"] == source)].query(
            "edit == 'whole'"
        )
        effects = pd.concat([whole, rows]).set_index(["edit", "group"])
        whole, subspace, random, erase = (
            quote(effects.loc[edit, "all"], "effect")
            for edit in ("whole", "subspace", "random", "erase")
        )
        yield (
            f"The answer for {source} follows the donor's by {whole} with its whole state, by "
            f"{subspace} with the subspace, and by {random} with one fitted to shuffled labels. "
            f"Erasing the subspace takes away {erase} of the entity's own answer."
        )
        groups = effects.loc["subspace"].drop("all").dropna(subset="effect")
        if len(groups) > 1:
            known, unknown = (quote(groups.loc[group], "effect") for group in ("known", "unknown"))
            yield f"Its effect is {known} where the model knows the value, and else {unknown}."
    yield from on_decoding(
        table.query("edit == 'subspace' and group == 'all'"), "Edited answers", "target"
    )


def _on_the_diagonal(tables: Tables) -> Iterator[tuple[str, pd.DataFrame]]:
    """Yield each source's rows at the judged rank, in which it is also what is asked about."""
    rows = tables["interchange"].query("source == target and edit != 'whole'")
    for source, of_source in rows.groupby("source", sort=False):
        yield str(source), at_the_judged_rank(of_source)


FINDINGS = Findings(headlines=headlines, findings=findings)

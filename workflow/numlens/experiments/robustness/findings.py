"""What a sweep says of one model's verdicts, in sentences."""

from collections.abc import Iterator

from numlens.report.sections import Findings
from numlens.report.sentences import Tables, listed


def fragile(tables: Tables) -> dict[str, str]:
    """Word what changes the verdict of each fragile claim, by its text."""
    robustness = tables["robustness"]
    flips = robustness[robustness["flipped"].astype(bool)].groupby("claim", sort=False)
    return {
        str(claim): f"{listed(rows['factor'].unique())} "
        f"({'; '.join(rows['variant'] + ': ' + rows['verdict'])})"
        for claim, rows in flips
    }


def on_verdicts(tables: Tables) -> Iterator[str]:
    robustness = tables["robustness"]
    causes, studies = fragile(tables), robustness.groupby("claim")["variant"].nunique()
    claims = robustness.loc[robustness["variant"] == "base", "claim"]
    if compared := int((studies[claims] > 1).sum()):
        yield (
            f"The sweep repeats {compared} verdicts, and {compared - len(causes)} of them are the "
            "same in every study that tests them."
        )
    else:
        yield "The sweep repeats no verdict of this model, so compare its studies' own tables."
    for claim, why in causes.items():
        yield f"“{claim}” is fragile: it depends on {why}."


FINDINGS = Findings(fragile=fragile, on_verdicts=on_verdicts)

"""What one model's repair tables say. No paper's claim rests on them."""

from collections.abc import Iterator

from numlens.report.sections import Findings, Undetermined
from numlens.report.sentences import Tables

PLACES = {
    "new_wording": "wordings that it never saw",
    "seen": "the wordings that it was trained on",
    "new_kind": "{}, with an adapter that was trained without those kinds of distractor",
    "new_attribute": "{}, with an adapter that was trained without those prompts",
}
VERBS = {"works": "works", "fails": "fails", "undetermined": "gets no verdict"}


def headlines(tables: Tables) -> Iterator[str]:
    yield next(findings(tables))


def findings(tables: Tables) -> Iterator[str]:
    values = tables["repair"].set_index(["method", "evaluation", "measure"])
    for row in tables["repair_verdicts"].query("evaluation != 'general'").itertuples():
        pull = values.loc[row.method, row.evaluation, "pull"]
        why = f": {row.reason}" if row.reason else ""
        line = (
            f"On {PLACES[row.evaluation].format(row.held)}, the repair takes pull from "
            f"{pull['before']:z.2f} to {pull['after']:z.2f}, and {VERBS[row.verdict]}{why}."
        )
        yield Undetermined(line) if row.verdict == "undetermined" else line


FINDINGS = Findings(headlines=headlines, findings=findings)

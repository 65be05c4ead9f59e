"""What one model's repair tables say. No paper's claim rests on them."""

from collections.abc import Iterator
from typing import Any

from numlens.report.sentences import Tables

PLACES = {
    "seen": "prompts like those it was made on",
    "new_attribute": "the held-out attribute or group, {}",
    "new_kind": "the held-out kind of distractor, {}",
}
VERBS = {"works": "works", "fails": "fails", "undetermined": "gets no verdict"}


def headlines(own: Tables) -> Iterator[str]:
    yield next(findings(own))


def findings(own: Tables) -> Iterator[str]:
    verdicts = own["repair_verdicts"].query("evaluation != 'general'")
    values = own["repair"].set_index(["method", "evaluation", "measure"])
    if len(best := verdicts[verdicts["recommended"].astype(bool)]):
        method = best["method"].iloc[0]
        pull = values.loc[method, "seen", "pull"]
        yield (
            f"The recommended repair is “{method}”. On held-out entities it takes pull from "
            f"{pull['before']:z.2f} to {pull['after']:z.2f}, and meets the other conditions."
            + "".join(
                f" It fails on {PLACES[row.evaluation].format(row.held)}."
                for row in best[best["verdict"] == "fails"].itertuples()
            )
        )
    elif verdicts.empty:
        yield "No repair was tried: no head was found to carry a pull on the training prompts."
    elif verdicts.query("evaluation == 'seen'")["verdict"].eq("undetermined").any():
        yield "No repair could be shown to work, so none is recommended."
    else:
        yield "None of the repairs worked, so none is recommended."
    for method, rows in verdicts.groupby("method", sort=False):
        told = (_told(row, values.loc[method, row.evaluation, "pull"]) for row in rows.itertuples())
        yield f"“{method}” ({rows['candidate'].iloc[0]}): {' '.join(told)}"


def _told(row: Any, pull: Any) -> str:
    why = f": {row.reason}" if row.reason else ""
    return (
        f"On {PLACES[row.evaluation].format(row.held)}, pull goes from {pull['before']:z.2f} to "
        f"{pull['after']:z.2f}, and it {VERBS[row.verdict]}{why}."
    )

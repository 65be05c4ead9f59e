"""The job that writes an audit's clean prompts."""

from collections.abc import Sequence

import pandas as pd

from numlens.cases.building import fact_cases, peers, table_cases
from numlens.cases.sources import Source
from numlens.conversations import Conversation
from numlens.data.distractors import without_marker
from numlens.errors import InputError
from numlens.experiments.distraction.spec import OF_THE_TABLE, cases_of
from numlens.paths import Inputs, Outputs
from numlens.store.tables import read_frame, write_frame


def write_cases(
    input: Inputs,
    output: Outputs,
    *,
    source: Source,
    required: Sequence[Sequence[str]] = (),
    baseline: str | None = None,
) -> None:
    """Write each clean prompt as `turns`, and as `marked` with any placeholder for a distractor."""
    cases = table_cases(source) if source.path else fact_cases(read_frame(input["facts"]), source)
    for kinds in required:
        if not any(cases[OF_THE_TABLE[kind]].map(len).any() for kind in kinds):
            column = OF_THE_TABLE[kinds[0]]
            raise InputError(
                f"The kind `{kinds[0]}` needs a table with a column `{column}` filled in."
            )
    if baseline:
        require_the_same_prompts(cases, baseline)
    clean = [without_marker(Conversation.from_json(turns)) for turns in cases["marked"]]
    cases["turns"], cases["text"] = [c.to_json() for c in clean], [c.abridged() for c in clean]
    write_frame(output["cases"], cases.assign(peers=peers(cases)), "prompts")


def require_the_same_prompts(cases: pd.DataFrame, baseline: str) -> None:
    """Raise unless the prompts are the baseline's. The model and system message may differ."""
    earlier = read_frame(cases_of(baseline))
    if differing := len(set(cases["identity"]) ^ set(earlier["identity"])):
        raise InputError(
            f"The baseline {baseline} has other prompts: {differing} are in only one of the two. A "
            "paired difference needs the same table, `seed` and number of questions."
        )

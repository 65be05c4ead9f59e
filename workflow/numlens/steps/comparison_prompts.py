"""Write the comparison questions, and a direct question on each entity in them."""

from typing import Any

import pandas as pd

from numlens.data.comparisons import comparison_prompts
from numlens.data.prompts import direct_prompt
from numlens.steps import Inputs, Outputs
from numlens.storage import read_frame, write_frames


def write_comparisons(
    input: Inputs, output: Outputs, *, attributes: dict[str, Any], pairs: int, seed: int
) -> None:
    facts = read_frame(input["facts"])
    prompts = pd.DataFrame(
        row
        for name, entry in attributes.items()
        for row in comparison_prompts(facts, name, entry["comparison"], pairs=pairs, seed=seed)
    )
    involved = prompts[["first_id", "attribute"]].rename(columns={"first_id": "entity_id"})
    direct = involved.drop_duplicates().merge(facts, validate="one_to_one")
    direct["text"] = [
        direct_prompt(attributes[row.attribute]["question"], row.name)[0]
        for row in direct.itertuples()
    ]
    write_frames(output, prompts=prompts.reset_index(names="prompt_id"), direct=direct)

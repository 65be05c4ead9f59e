"""Write the questions whose names are swapped, and those that the subspaces are fitted on."""

import pandas as pd

from numlens.data.prompts import direct_prompt
from numlens.experiments.interchange.spec import Design
from numlens.paths import Inputs, Outputs
from numlens.seeding import stable_hash
from numlens.store.tables import read_frame, write_frames


def write_prompts(input: Inputs, output: Outputs, *, design: Design) -> None:
    """Write `prompts`, each of a source's test entities in each target's question, and `names`.

    Those are the distinct prompts and the training entities' own, whose states are captured.
    """
    facts = read_frame(input["facts"])
    facts["draw"] = [stable_hash(design.seed, "interchange", e) for e in facts["entity_id"]]
    test = (
        facts[facts["split"] == "test"].sort_values("draw").groupby("attribute").head(design.pairs)
    )
    asked = pd.concat(
        _asking(test[test["attribute"] == source], target, design).assign(attribute=source)
        for source, targets in design.targets.items()
        for target in targets
    )
    train = facts[facts["split"] == "train"]
    fitted = [_asking(train[train["attribute"] == t], t, design) for t in asked["target"].unique()]
    names = pd.concat([*fitted, asked.drop(columns="attribute")]).drop_duplicates()
    write_frames(
        output, "prompts", prompts=asked, names=names.rename(columns={"target": "attribute"})
    )


def _asking(entities: pd.DataFrame, target: str, design: Design) -> pd.DataFrame:
    rows = []
    for entity, name in zip(entities["entity_id"], entities["name"], strict=True):
        text, end = direct_prompt(design.questions[target], name, design.formats[target])
        rows.append((entity, name, target, text, end - len(name), end))
    return pd.DataFrame(rows, columns=["entity_id", "name", "target", "text", "start", "end"])

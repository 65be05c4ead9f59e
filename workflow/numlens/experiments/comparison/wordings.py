"""Choose each attribute's wording on dev."""

import pandas as pd

from numlens.experiments.comparison.pairing import paired_accuracy
from numlens.paths import Inputs, Outputs
from numlens.store.tables import read_frame, write_frames


def choose_wording(input: Inputs, output: Outputs) -> None:
    """Keep the prompts of the wording with the best paired accuracy. A tie goes to the first."""
    prompts, keys = read_frame(input["prompts"]), ["attribute", "wording"]
    tried = prompts.merge(read_frame(input["margins"]), validate="one_to_one")
    table = pd.DataFrame(
        {"attribute": attribute, "wording": wording}
        | paired_accuracy(asked).columns("accuracy_paired")
        | {"n_pairs": asked["pair"].nunique(), "mass": asked["mass"].mean()}
        | _unpaired(asked[asked["primary"]])
        for (attribute, wording), asked in tried.groupby(keys, sort=False)
    )
    table["chosen"] = table.index.isin(table.groupby("attribute")["accuracy_paired"].idxmax())
    write_frames(output, comparison_wordings=table)
    write_frames(output, "prompts", chosen=prompts.merge(table.loc[table["chosen"], keys]))


def _unpaired(asked: pd.DataFrame) -> dict[str, float]:
    """Return unpaired accuracy, which scores each answer alone as the paper does."""
    says_yes = asked["margin"] > 0
    return {"accuracy": (says_yes == asked["yes"]).mean(), "yes_share": says_yes.mean()}

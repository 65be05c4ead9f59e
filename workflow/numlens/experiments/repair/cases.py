"""Check that there are enough prompts to train and judge a repair, and split ordinary text."""

from pathlib import Path

import pandas as pd

from numlens.cases.sources import SHARES
from numlens.errors import InputError
from numlens.experiments.repair.spec import FEWEST_JUDGED, ORDINARY
from numlens.paths import Inputs, Outputs
from numlens.seeding import stable_hash
from numlens.store.tables import read_frame, write_frames

FEWEST_LINES, LONGEST_LINE = 10, 600
FEWEST_TRAINED = 10
# How every ten lines of text are split. Few go to train, as a step uses only one.
LINE_SPLITS = ("test",) * 6 + ("train",) * 3 + ("dev",)


def check_cases(
    input: Inputs,
    output: Outputs,
    *,
    held_out: tuple[str, ...],
    judged_on: str,
    seed: int,
    text: str,
) -> None:
    """Check the cases, and mark those whose attribute (or group, in a table) is `held_out`.

    `text` is the file of ordinary text.
    """
    cases = read_frame(input["cases"])
    if unknown := sorted(set(held_out) - set(cases["group"])):
        raise InputError(
            f"`repair.held_out.attributes`: the prompts have no attribute or group {unknown[0]!r}."
        )
    cases["new_attribute"] = cases["group"].isin(held_out)
    judged = cases.loc[cases["split"] == judged_on, "entity_id"].nunique()
    if judged < FEWEST_JUDGED:
        raise InputError(
            f"A repair is judged on the {judged_on} prompts. These are about {judged} entities, "
            f"and with under {FEWEST_JUDGED} no verdict can show that it does no harm. Give at "
            f"least {FEWEST_JUDGED / SHARES[judged_on]:.0f} prompts about different things; 400 "
            "usually settle it."
        )
    trained = (cases["split"].eq("train") & ~cases["new_attribute"]).sum()
    if trained < FEWEST_TRAINED:
        raise InputError(
            f"A repair needs {FEWEST_TRAINED} training prompts that are not held out, and has "
            f"{trained}."
        )
    write_frames(output, "prompts", cases=cases, text=_ordinary_lines(Path(text), seed))


def _ordinary_lines(path: Path, seed: int) -> pd.DataFrame:
    try:
        lines = path.read_text(encoding="utf-8-sig").splitlines()
    except UnicodeDecodeError:
        raise InputError(f"`repair.text`: {path} is not UTF-8. Save it as that.") from None
    texts = {line.strip()[:LONGEST_LINE] for line in lines if len(line.split()) > 1}
    if len(texts) < FEWEST_LINES:
        raise InputError(f"`repair.text`: {path} needs {FEWEST_LINES} different lines of text.")
    ordered = sorted(texts, key=lambda text: stable_hash(seed, "text", text))
    names = [f"line {stable_hash(0, text)}" for text in ordered]
    splits = [LINE_SPLITS[place % len(LINE_SPLITS)] for place in range(len(names))]
    keys = dict.fromkeys(["prompt_id", "case", "entity_id"], names)
    return pd.DataFrame(keys | {"text": ordered, "split": splits, "kind": ORDINARY})

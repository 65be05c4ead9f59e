"""Which prompts train a repair, which choose it, and which test it."""

from pathlib import Path

import numpy as np
import pandas as pd

from numlens.answers.tables import final_answers
from numlens.errors import InputError
from numlens.experiments.distraction.spec import CLEAN, SHARES, STATED, split_at
from numlens.experiments.repair.spec import ORDINARY, TOLD, UNRELATED, Adapter
from numlens.paths import Inputs, Outputs
from numlens.seeding import generator, stable_hash
from numlens.store.tables import read_frame, write_frames

FEWEST_LINES, LONGEST_LINE = 10, 600
FEWEST_CASES = 3  # in each split


def hold_out(
    input: Inputs,
    output: Outputs,
    *,
    attributes: tuple[str, ...] | None,
    seed: int,
    text: str,
    checksum: str,
) -> None:
    """Mark the cases of the held-out attributes, for which a table has its groups.

    `text` is the file of ordinary text. Its `checksum` makes the job run again when it changes.
    """
    cases = read_frame(input["cases"])
    sizes = cases.loc[cases["group"] != "", "group"].value_counts().sort_index()
    if attributes is None:  # neither the bulk of the prompts, nor a stray few
        by_size = sizes.sort_values(kind="stable").index
        attributes = (by_size[(len(sizes) - 1) // 2],) if len(sizes) > 1 else ()
    if unknown := sorted(set(attributes) - set(sizes.index)):
        raise InputError(
            f"`repair.held_out.attributes`: the prompts have no attribute or group {unknown[0]!r}."
        )
    cases["new_attribute"] = cases["group"].isin(attributes)
    left = cases.loc[~cases["new_attribute"], "split"].value_counts()
    if (fewest := left.reindex(list(SHARES), fill_value=0)).min() < FEWEST_CASES:
        raise InputError(
            f"A repair needs {FEWEST_CASES} prompts in each split that are not held out, and "
            f"{fewest.idxmin()} has {fewest.min()}. Give more prompts; a verdict takes about 70 "
            "that are not held out."
        )
    write_frames(output, "prompts", cases=cases, text=_ordinary(Path(text), seed))


def write_prompts(
    input: Inputs, output: Outputs, *, held_out_kinds: tuple[str, ...], seed: int
) -> None:
    answers = read_frame(input["clean"])
    cases = read_frame(input["cases"]).merge(answers, on="case", validate="one_to_one")
    # Without a true answer, the original model's clean one stands for it.
    cases["reference"] = cases["truth"].fillna(final_answers(cases)["output"])
    about = ["case", "split", "new_attribute", "group", "peers", "truth", "reference", "tokens"]
    arms = read_frame(input["arms"]).query("dose != 0")
    clean = cases.loc[
        cases["case"].isin(arms["case"]),
        ["case", "entity_id", "attribute", "name", "unit", "axis", "cue"],
    ]
    clean = clean.assign(prompt_id=clean["case"] + f" {CLEAN}", text=cases["text"], kind=CLEAN)
    rows = pd.concat([clean.assign(dose=0), arms]).merge(cases[about], on="case")
    rows["clean_text"] = rows["case"].map(cases.set_index("case")["text"])
    rows["new_kind"] = rows["kind"].isin(held_out_kinds)
    rows = pd.concat([rows, read_frame(input["text"])], ignore_index=True)
    rows[["new_attribute", "new_kind"]] = rows[["new_attribute", "new_kind"]].eq(True)

    seen, controls = ~(rows["new_attribute"] | rows["new_kind"]), [CLEAN, STATED, ORDINARY]
    # One kind of distractor for each case is enough to choose by, and to rank the answers.
    drawn = rows[~rows["kind"].isin([*controls, TOLD])]
    draw = [stable_hash(seed, "kind", r.case, r.kind) for r in drawn.itertuples()]
    draws = pd.Series(draw, drawn.index)
    first = draws == draws.groupby([drawn["case"], drawn["new_kind"]]).transform("min")
    brief = rows["kind"].isin(controls) | first.reindex(rows.index, fill_value=False)
    paired = (rows["dose"] != UNRELATED) & (rows["kind"] != TOLD)
    wanted = {
        "train": seen & (rows["kind"] != STATED),
        "dev": seen & brief,
        "test": (brief | paired) & ~(rows["new_attribute"] & rows["new_kind"]),
    }
    frames = {split: rows[own & (rows["split"] == split)] for split, own in wanted.items()}
    write_frames(output, "prompts", **frames)


def write_lessons(input: Inputs, output: Outputs, *, adapter: Adapter, seed: int) -> None:
    """Deal the training prompts out to the steps, each sort in its own share."""
    rows = read_frame(input["train"])
    shares = {TOLD: 0.25, CLEAN: 0.125, ORDINARY: 0.125, "distracted": 1}
    sorts, parts = rows["kind"].where(rows["kind"].isin(shares), "distracted"), []
    for sort, own in rows.groupby(sorts):
        each, rng = max(1, round(shares[sort] * adapter.batch)), generator(seed, "lessons", sort)
        count = each * adapter.steps
        rounds = np.concatenate([rng.permutation(len(own)) for _ in range(count // len(own) + 1)])
        # A copy can set in at any digit, so half of the lessons go along the shown number.
        along = rng.random(count) < {"distracted": 0.5, TOLD: 1}.get(sort, 0)
        step = np.arange(count) // each
        parts.append(own.iloc[rounds[:count]].assign(step=step, along_number=along))
    write_frames(output, "prompts", lessons=pd.concat(parts))


def _ordinary(path: Path, seed: int) -> pd.DataFrame:
    try:
        lines = path.read_text(encoding="utf-8-sig").splitlines()
    except UnicodeDecodeError:
        raise InputError(f"`repair.text`: {path} is not UTF-8. Save it as that.") from None
    texts = {line.strip()[:LONGEST_LINE] for line in lines if len(line.split()) > 1}
    if len(texts) < FEWEST_LINES:
        raise InputError(f"`repair.text`: {path} needs {FEWEST_LINES} different lines of text.")
    ordered = sorted(texts, key=lambda text: stable_hash(seed, "text", text))
    names = [f"line {stable_hash(0, text)}" for text in ordered]
    split = [split_at((place + 0.5) / len(names)) for place in range(len(names))]
    own = {"text": ordered, "split": split, "kind": ORDINARY, "cue": "", "dose": 0}
    return pd.DataFrame(dict.fromkeys(["prompt_id", "case", "entity_id"], names) | own)

"""Write the prompts that fit the patterns, calibrate the editors, and judge both."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from numlens.data.prompts import with_decoding
from numlens.experiments.disentangling import comparisons, wordings
from numlens.experiments.disentangling.changes import in_steps, step_scales
from numlens.experiments.disentangling.spec import (
    CARRY_OVER,
    COMPARISON,
    OTHER_ENTITY,
    Design,
)
from numlens.paths import Inputs, Outputs
from numlens.seeding import stable_hash
from numlens.store.tables import read_frame, write_frames

OTHER, KNOWN_OTHERS = "{other}", 20  # the place of someone else's name, and how many can take it

Row = dict[str, Any]


def write_prompts(input: Inputs, output: Outputs, *, design: Design) -> None:
    """Write a row for each prompt, with its entity's `role` and its `place` among those.

    The roles are `train`, `dev` and `test`, which under `judged_on: dev` is half of dev. A row
    `is_own` if it asks for the answer that a request starts from, and `is_neutral` if it is the one
    in which patterns are fitted and tried. Editors are tried where it `is_edited`: in one form for
    each entity, as entities differ more than forms do.
    """
    facts, rows = read_frame(input["facts"]), list[Row]()
    for names in design.classes:
        of_class = facts[facts["attribute"].isin(names)]
        for role, entities in _roles(of_class, design).items():
            for place, (entity, name) in enumerate(entities.items()):
                about = {"role": role, "place": place, "entity_id": entity, "name": name}
                rows += [about | row for row in _questions(design, names, name, role, place)]
                if role == "test" and place < design.control_entities:
                    controls = _controls(design, of_class, name)
                    rows += [about | _uses(is_edited=True) | row for row in controls]
    prompts = pd.DataFrame(rows)
    prompts = with_decoding(prompts, facts, design.answers, about=["target"], cell=["target"])
    write_frames(output, "prompts", prompts=prompts.assign(checked=False))


def with_known_others(
    prompts: pd.DataFrame, answers: pd.DataFrame, facts: pd.DataFrame, design: Design
) -> pd.DataFrame:
    """Fill in `OTHER` with training entities whose `answers` were nearest the truth.

    About someone whom it does not know, a model guesses from the name before, edited or not.
    """
    scales, prompts = step_scales(facts, design), prompts.copy()
    answers = in_steps(answers, scales, design).merge(facts[["entity_id", "attribute", "value"]])
    for source, rows in prompts[prompts["wording"] == OTHER_ENTITY].groupby("target"):
        own = answers[answers["target"] == source]
        errors = (own["steps"] - scales[str(source)](own["value"])).abs().fillna(np.inf)
        others = own.loc[errors.nsmallest(KNOWN_OTHERS).index, "name"].tolist() or ["another"]
        prompts.loc[rows.index, "text"] = [
            row.text[: row.end]
            + row.text[row.end :].replace(OTHER, others[row.place % len(others)])
            for row in rows.itertuples()
        ]
    return prompts


def _roles(facts: pd.DataFrame, design: Design) -> dict[str, pd.Series]:
    """Return each role's names by id. Entities with the most attributes come first."""
    entities = facts.groupby(["split", "entity_id"], as_index=False).agg(
        name=("name", "first"), attributes=("attribute", "size")
    )
    entities["draw"] = [stable_hash(design.seed, "editing", e) for e in entities["entity_id"]]
    entities = entities.sort_values(["attributes", "draw"], ascending=False).set_index("entity_id")
    train, dev, test = (
        entities.loc[entities["split"] == split, "name"] for split in ("train", "dev", "test")
    )
    # A corpus splits each attribute for itself, so an entity can be in both.
    train = train.head(design.fit_entities)
    dev = dev.drop(train.index, errors="ignore")
    if design.judged_on == "dev":
        dev, test = dev.iloc[::2], dev.iloc[1::2]
    return {
        "train": train,
        "dev": dev.head(design.dev_entities),
        "test": test.head(design.entities),
    }


def _questions(
    design: Design, targets: tuple[str, ...], name: str, role: str, place: int
) -> Iterator[Row]:
    for target in targets:
        asked = design.attributes[target]
        forms = {"seen": wordings.seen_prompts(asked, name)}
        forms |= {"new": wordings.new_prompts(asked, name)} if role == "test" else {}
        for wording, prompts in forms.items():
            for form, prompt in enumerate(prompts):
                uses = _uses(
                    is_own=(wording, form) == ("seen", 0),
                    is_neutral=(wording, form) == ("seen", 1),
                    is_edited=role != "train" and form == place % len(prompts),
                )
                if any(uses.values()):
                    yield {"target": target, "wording": wording, **uses, **prompt._asdict()}


def _uses(*, is_own: bool = False, is_neutral: bool = False, is_edited: bool) -> Row:
    return {"is_own": is_own, "is_neutral": is_neutral, "is_edited": is_edited}


def _controls(design: Design, facts: pd.DataFrame, name: str) -> Iterator[Row]:
    train = facts[facts["split"] == "train"]
    for source in (source for source in design.sources if source in train["attribute"].array):
        asked, others = design.attributes[source], train[train["attribute"] == source]
        controls = {OTHER_ENTITY: (asked.questions[0], OTHER), CARRY_OVER: (asked.use, "")}
        for control, (question, about) in controls.items():
            if question:
                prompt = wordings.name_first(wordings.LEAD, question, asked, name, about)
                yield {"target": source, "wording": control, **prompt._asdict()}
        if asked.completion:
            for partner in comparisons.median_entities(others):
                compared = comparisons.comparison_prompt(asked.completion, partner, name)
                yield {"target": source, "wording": COMPARISON} | compared

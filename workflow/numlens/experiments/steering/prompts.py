"""Split the entities for the steering experiment, and write their prompts."""

from collections.abc import Mapping
from dataclasses import dataclass

import pandas as pd

from numlens.config import AnswerFormat
from numlens.data.prompts import NO_UNIT, direct_prompt
from numlens.paths import Inputs, Outputs
from numlens.seeding import stable_hash
from numlens.store.tables import read_frame, write_frames

MIN_TO_REPORT = 5


@dataclass(frozen=True)
class SteeringPlan:
    """Frames of entities, indexed by id, with a `name` and a column for each attribute."""

    train: pd.DataFrame  # fits the `pls` direction and the controls
    dev: pd.DataFrame  # chooses the layer
    report: dict[str, pd.DataFrame]  # by target, from test


def plan_steering(
    facts: pd.DataFrame,
    source: str,
    classes: Mapping[str, str],
    *,
    entities: int,
    dev_entities: int,
    seed: int,
) -> SteeringPlan:
    """Split the entities for steering one attribute: to fit, to choose a layer, and to report."""
    same_class = [name for name in classes if classes[name] == classes[source]]
    train, dev, test = (
        _wide(facts, split, source, same_class, seed) for split in ("train", "dev", "test")
    )
    report = {target: test.dropna(subset=target).head(entities) for target in same_class}
    report = {target: rows for target, rows in report.items() if len(rows) >= MIN_TO_REPORT}
    return SteeringPlan(train, dev.head(dev_entities), report)


def asking(entities: pd.DataFrame, question: str, form: AnswerFormat = NO_UNIT) -> pd.DataFrame:
    """Return entity_id, name, text, and `end`, the offset in the text at which the name ends."""
    rows = [(e, name, *direct_prompt(question, name, form)) for e, name in entities["name"].items()]
    return pd.DataFrame(rows, columns=["entity_id", "name", "text", "end"])


def write_prompts(
    input: Inputs, output: Outputs, *, classes: dict[str, str], questions: dict[str, str], seed: int
) -> None:
    """Write the prompts on which directions are fitted. They omit the unit, which comes later."""
    facts, parts = read_frame(input["facts"]), []
    for source in classes:
        plan = plan_steering(facts, source, classes, entities=0, dev_entities=0, seed=seed)
        parts.append(asking(plan.train, questions[source]).assign(attribute=source))
    write_frames(output, "prompts", prompts=pd.concat(parts))


def _wide(
    facts: pd.DataFrame, split: str, source: str, same_class: list[str], seed: int
) -> pd.DataFrame:
    rows = facts[facts["split"] == split]
    values = rows.pivot(index="entity_id", columns="attribute", values="value").reindex(
        columns=same_class
    )
    names = rows[rows["attribute"] == source].set_index("entity_id")[["name"]]
    order = sorted(names.index, key=lambda entity: stable_hash(seed, "steering", entity))
    return names.join(values).loc[order]

"""Write the editors' training and dev examples, and their evaluation trials."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from numlens.analysis.transforms import Transform, fit_scales
from numlens.config import Answers
from numlens.data.prompts import format_number, with_decoding
from numlens.errors import InputError
from numlens.experiments.disentangling import comparisons, wordings
from numlens.experiments.disentangling.spec import CARRY_OVER, OTHER_ENTITY, Design
from numlens.lm.editors import spread_levels
from numlens.paths import Inputs, Outputs
from numlens.seeding import generator, stable_hash
from numlens.store.tables import read_frame, write_frames

FEWEST_ENTITIES, DEV_ENTITIES = 10, 32
NEAR = 0.06  # on the quantile scale, from the entity's true value


def write_examples(
    input: Inputs, output: Outputs, *, design: Design, steps: int, batch: int
) -> None:
    """Write each training step's entities, with a requested value and a question per attribute.

    The `dev` examples, which choose a layer and a rank, are one such step of other entities.
    """
    facts, rows = read_frame(input["facts"]), list[dict[str, Any]]()
    scales = fit_scales(facts, "quantile")
    for source in design.sources:
        rng, scale = generator(design.seed, "editing", source), scales[source]
        spread = replace(scale, levels=spread_levels(scale.knots, scale.levels))
        train, dev = (_entities(facts, split, source, design) for split in ("train", "dev"))
        rounds = -(-steps * batch // len(train))
        order = np.concatenate([rng.permutation(len(train)) for _ in range(rounds)])
        drawn = train.iloc[order[: steps * batch]].assign(step=np.arange(steps * batch) // batch)
        for entity in pd.concat([drawn, dev.head(DEV_ENTITIES).assign(step=0)]).itertuples():
            value = _request(spread, rng.random(), design, source)
            lead = wordings.LEADS[rng.integers(len(wordings.LEADS))]
            for target in [source, *design.held(source)]:
                asked = design.attributes[target]
                question = str(rng.choice(wordings.trained(asked)))
                prompt = wordings.name_first(lead, question, asked, entity.name)
                rows.append(
                    _row(source, target, entity, prompt)
                    | {"split": entity.split, "step": entity.step}
                    | {"value": value, "true_level": float(scale(entity.value))}
                    | {"requested": format_number(value)}
                    | {"question": wordings.direct(asked.questions[0], asked, entity.name).text}
                )
    quantiles = [
        pd.DataFrame({"source": name, "knot": scales[name].knots, "level": scales[name].levels})
        for name in design.sources
    ]
    write_frames(output, "prompts", examples=pd.DataFrame(rows), scales=pd.concat(quantiles))


def write_trials(
    input: Inputs, output: Outputs, *, design: Design, entities: int, judged_on: str
) -> None:
    """Write the trials: in every prompt, request a low value, a high one and two near the truth."""
    facts, rows = read_frame(input["facts"]), list[dict[str, Any]]()
    scales = fit_scales(facts, "quantile")
    for source in design.sources:
        rng, scale = generator(design.seed, "requests", source), scales[source]
        others = _entities(facts, "train", source, design)["name"].tolist()
        for entity in _entities(facts, judged_on, source, design).head(entities).itertuples():
            near = np.clip(scale(entity.value) + np.array([-NEAR, NEAR]), 0, 1)
            levels = [rng.uniform(0.05, 0.5), rng.uniform(0.5, 0.95), *near]
            values = dict.fromkeys(_request(scale, level, design, source) for level in levels)
            prompts = _trial_prompts(design, source, entity.name, str(rng.choice(others)), rng)
            for target, wording, prompt in prompts:
                row = _row(source, target, entity, prompt) | {"wording": wording}
                rows += [row | {"value": value} for value in values]
    unchecked = Answers(design.answers.decoding, checked=0)
    trials = with_decoding(pd.DataFrame(rows), facts, unchecked, about=["target"], cell=["source"])
    compared = pd.DataFrame(_comparisons(trials, facts, design), columns=comparisons.COLUMNS)
    write_frames(output, "prompts", trials=trials.drop(columns="checked"), comparisons=compared)


def _comparisons(
    trials: pd.DataFrame, facts: pd.DataFrame, design: Design
) -> Iterator[dict[str, Any]]:
    """Yield prompts that compare each entity with the partners, at its low and high request."""
    for source in design.sources:
        if not (completion := design.attributes[source].completion):
            continue
        partners = comparisons.median_entities(_entities(facts, "train", source, design))
        requests = trials[trials["source"] == source].groupby(["entity_id", "name"], sort=False)
        for (entity, name), values in requests["value"]:
            for partner, value in product(partners, (values.min(), values.max())):
                prompt = comparisons.comparison_prompt(completion, partner, name)
                yield {"source": source, "entity_id": entity, "value": value} | prompt


def _trial_prompts(
    design: Design, source: str, name: str, other: str, rng: np.random.Generator
) -> Iterator[tuple[str, str, wordings.Prompt]]:
    lead = wordings.LEADS[rng.integers(len(wordings.LEADS))]
    for target in [source, *design.held(source)]:
        asked = design.attributes[target]
        question = str(rng.choice(wordings.trained(asked)))
        yield target, "seen", wordings.name_first(lead, question, asked, name)
        for prompt in wordings.new_prompts(asked, name):
            yield target, "new", prompt
    asked = design.attributes[source]
    yield source, OTHER_ENTITY, wordings.name_first(lead, asked.questions[0], asked, name, other)
    if asked.use:
        yield source, CARRY_OVER, wordings.name_first(lead, asked.use, asked, name)


def _entities(facts: pd.DataFrame, split: str, source: str, design: Design) -> pd.DataFrame:
    rows = facts[(facts["split"] == split) & (facts["attribute"] == source)]
    if len(rows) < FEWEST_ENTITIES:
        raise InputError(
            f"{source}: only {len(rows)} {split} entities, and an editor needs {FEWEST_ENTITIES}. "
            "Add rows to the table, or leave it out of `disentangling.attributes`."
        )
    draw = rows["entity_id"].map(lambda entity: stable_hash(design.seed, "editing", entity))
    return rows.loc[draw.sort_values().index]


def _request(scale: Transform, level: float, design: Design, source: str) -> float:
    """Return the value to request: a whole year, or two significant digits, all an edit can set."""
    value = float(scale.inverse(level))
    is_year = design.attributes[source].format.unit == "year"
    return float(round(value)) if is_year else float(f"{value:.2g}")


def _row(source: str, target: str, entity: Any, prompt: wordings.Prompt) -> dict[str, Any]:
    about = {"entity_id": entity.entity_id, "name": entity.name}
    return {"source": source, "target": target, **about, **prompt._asdict()}

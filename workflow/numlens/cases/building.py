"""The clean prompts, from a table or from the study's facts."""

import math
from pathlib import Path

import pandas as pd

from numlens.cases.sources import SHARES, Source, split_at
from numlens.conversations import Conversation, Message
from numlens.data.distractors import MARKER
from numlens.data.prompts import answer_label, cue_for, direct_prompt
from numlens.data.tables.prompts import read_prompts
from numlens.errors import InputError
from numlens.paths import SAMPLE_PROMPTS
from numlens.seeding import stable_hash

FEWEST = 5
OTHER_QUESTIONS = [
    "How many pages are in the booklet?",
    "What did the meter show?",
    "Which room is free?",
]


def peers(cases: pd.DataFrame) -> pd.Series:
    """Name the cases whose answers are on one scale. Those with too few such share one name."""
    names = cases["group"] + " in " + cases["unit"].fillna("").astype(str)
    names += cases["scale"].map(lambda scale: "" if math.isnan(scale) else f" × {scale:g}")
    return names.where(names.groupby([names, cases["split"]]).transform("size") >= FEWEST, "")


def table_cases(source: Source) -> pd.DataFrame:
    path = SAMPLE_PROMPTS if source.path == "sample" else Path(str(source.path)).expanduser()
    table = read_prompts(path, source.decimal, columns=source.columns, system=source.system)
    if len(table) < FEWEST:
        raise InputError(f"{path} has {len(table)} prompt(s), and an interval needs {FEWEST}.")
    # Not by the id, so that one prompt under two ids is never on both sides.
    said = table["turns"].map(_without_system)
    if said.duplicated().sum() > len(table) / 2:  # the system message holds what tells them apart
        said = table["turns"]
    about = table["entity"].where(table["entity"] != "", said)
    draw = about.map(lambda text: stable_hash(source.seed, "prompts", text))
    repeats = said.groupby(said).cumcount()
    table["identity"] = [f"p{stable_hash(0, *pair):x}" for pair in zip(said, repeats, strict=True)]
    table = table.loc[draw.sort_values(kind="stable").index[: source.count]]
    place = (draw[table.index].rank(method="min") - 0.5) / len(table)
    units = [unit if pd.notna(unit) else None for unit in table["unit"]]
    cues = [
        cue_for(None if is_chat else text, unit)
        for text, unit, is_chat in zip(table["prompt"], units, table["is_chat"], strict=True)
    ]
    return table.assign(
        case=table["id"].where(table["id"] != "", "row " + table["row"].astype(str)),
        entity_id=draw.map("e{:x}".format),
        split=place.map(split_at),
        attribute="",
        name="",
        axis=None,
        truth=table["answer"],
        question=table["prompt"].str.replace(MARKER, ""),
        other=[OTHER_QUESTIONS[n % len(OTHER_QUESTIONS)] for n in draw[table.index]],
        cue=cues,
        marked=table["turns"],
    ).drop(columns=["id", "answer", "entity", "prompt", "turns", "is_chat"])


def _without_system(turns: str) -> str:
    return Conversation(t for t in Conversation.from_json(turns) if t.role != "system").as_text()


def fact_cases(facts: pd.DataFrame, source: Source) -> pd.DataFrame:
    """A case keeps its entity's split, and its example is about another training entity."""
    draw = facts["entity_id"].map(lambda entity: stable_hash(source.seed, "prompts", entity))
    facts, rows = facts.loc[draw.sort_values(kind="stable").index], []
    system = [Message("system", source.system)] if source.system else []
    for attribute, question in source.questions.items():
        known, form = facts[facts["attribute"] == attribute], source.formats[attribute]
        others = known.loc[known["split"] == "train", "name"].tolist()[-8:]
        for split, share in SHARES.items():
            for fact in (
                known[known["split"] == split].head(round(share * (source.count or 0))).itertuples()
            ):
                names = [name for name in others if name != fact.name]
                other = names[stable_hash(source.seed, "example", fact.entity_id) % len(names)]
                text, _ = direct_prompt(question, fact.name.replace(MARKER, "{ distractor }"))
                rows.append(
                    {
                        **dict.fromkeys(["case", "identity"], f"{attribute} {fact.entity_id}"),
                        **{
                            key: getattr(fact, key)
                            for key in ("entity_id", "attribute", "name", "split")
                        },
                        "marked": Conversation(
                            [*system, Message("user", text.removesuffix("\nA:"))]
                        ).to_json(),
                        "cue": f"\n{answer_label(form)}",
                        "question": question.replace("{entity}", fact.name),
                        "truth": fact.value,
                        **dict.fromkeys(["scale", "tolerance"], math.nan),
                        "unit": form.unit,
                        "axis": form.axis,
                        "group": attribute,
                        "other": question.replace("{entity}", other),
                        "irrelevant": [],
                        "distractor": "",
                    }
                )
    return pd.DataFrame(rows)

"""The clean prompts, from a table or from the study's facts."""

from pathlib import Path

import pandas as pd

from numlens.conversations import Conversation
from numlens.data.prompts import answer_label, cue_for, direct_prompt
from numlens.data.tables.prompts import MARKER, read_prompts
from numlens.errors import InputError
from numlens.experiments.distraction.spec import SHARES, Source, split_at
from numlens.paths import SAMPLE_PROMPTS, Inputs, Outputs
from numlens.seeding import stable_hash
from numlens.store.tables import read_frame, write_frame

FEWEST = 5
OTHER_QUESTIONS = [
    "How many pages are in the booklet?",
    "What did the meter show?",
    "Which room is free?",
]


def write_cases(input: Inputs, output: Outputs, *, source: Source) -> None:
    """Each case is a prompt in two parts, `before` and `after` the place of a distractor."""
    cases = table_cases(source) if source.path else _from_facts(read_frame(input["facts"]), source)
    parts = cases["prompt"].map(lambda text: text.split(MARKER) if MARKER in text else ["", text])
    cases = cases.assign(before=parts.str[0], after=parts.str[1])
    cases["text"] = [
        (before + after if before[-1:].strip() else before + after.lstrip()).rstrip()
        for before, after in parts
    ]
    cases["turns"] = [Conversation.of_one(text).to_json() for text in cases["text"]]
    write_frame(output["cases"], cases.assign(peers=_peers(cases)), "prompts")


def _peers(cases: pd.DataFrame) -> pd.Series:
    """Name the cases whose answers are on one scale. Those with too few such share one name."""
    names = cases["group"] + " in " + cases["unit"].fillna("").astype(str)
    return names.where(names.groupby([names, cases["split"]]).transform("size") >= FEWEST, "")


def table_cases(source: Source) -> pd.DataFrame:
    path = SAMPLE_PROMPTS if source.path == "sample" else Path(str(source.path)).expanduser()
    table = read_prompts(path, source.decimal)
    if len(table) < FEWEST:
        raise InputError(f"{path} has {len(table)} prompt(s), and an interval needs {FEWEST}.")
    # Not by the id, so that one prompt under two ids is never on both sides.
    about = table["entity"].where(table["entity"] != "", table["prompt"])
    draw = about.map(lambda text: stable_hash(source.seed, "prompts", text))
    table = table.loc[draw.sort_values(kind="stable").index[: source.count]]
    place = (draw[table.index].rank(method="min") - 0.5) / len(table)
    return table.assign(
        case=table["id"].where(table["id"] != "", "row " + table["row"].astype(str)),
        entity_id=draw.astype(str),
        split=place.map(split_at),
        attribute="",
        name="",
        axis=None,
        truth=table["answer"],
        other=[OTHER_QUESTIONS[own % len(OTHER_QUESTIONS)] for own in draw[table.index]],
        cue=[
            cue_for(text, unit if pd.notna(unit) else None)
            for text, unit in zip(table["prompt"], table["unit"], strict=True)
        ],
    ).drop(columns=["id", "answer", "entity"])


def _from_facts(facts: pd.DataFrame, source: Source) -> pd.DataFrame:
    """A case keeps its entity's split, and its example is about another training entity."""
    draw = facts["entity_id"].map(lambda entity: stable_hash(source.seed, "prompts", entity))
    facts, rows = facts.loc[draw.sort_values(kind="stable").index], []
    for attribute, question in source.questions.items():
        own, form = facts[facts["attribute"] == attribute], source.formats[attribute]
        others = own.loc[own["split"] == "train", "name"].tolist()[-8:]
        for split, share in SHARES.items():
            for fact in (
                own[own["split"] == split].head(round(share * (source.count or 0))).itertuples()
            ):
                names = [name for name in others if name != fact.name]
                other = names[stable_hash(source.seed, "example", fact.entity_id) % len(names)]
                text, _ = direct_prompt(question, fact.name.replace(MARKER, "{ distractor }"))
                rows.append(
                    {
                        "case": f"{attribute} {fact.entity_id}",
                        **{
                            key: getattr(fact, key)
                            for key in ("entity_id", "attribute", "name", "split")
                        },
                        "prompt": text.removesuffix("\nA:"),
                        "cue": f"\n{answer_label(form.unit)}",
                        "truth": fact.value,
                        "unit": form.unit,
                        "axis": form.axis,
                        "group": attribute,
                        "other": question.replace("{entity}", other),
                    }
                )
    return pd.DataFrame(rows)

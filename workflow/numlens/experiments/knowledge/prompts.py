"""Write each entity's question, without examples."""

from numlens.config import AnswerFormat, Answers
from numlens.data.prompts import direct_prompt, with_decoding
from numlens.paths import Inputs, Outputs
from numlens.store.tables import read_frame, write_frames


def write_questions(
    input: Inputs,
    output: Outputs,
    *,
    questions: dict[str, str],
    formats: dict[str, AnswerFormat],
    answers: Answers,
    splits: list[str],
) -> None:
    """Ask about the facts of these splits or, given another experiment's prompts, about theirs."""
    facts = read_frame(input["facts"])
    asked = facts if input["about"] else facts[facts["split"].isin(splits)]
    for path in input["about"]:
        # A comparison has each pair in both orders, so every entity comes first somewhere.
        about = read_frame(path).rename(columns={"first_id": "entity_id"})
        asked = asked.merge(about[["entity_id", "attribute"]].drop_duplicates())
    texts = [
        direct_prompt(questions[attribute], name, formats[attribute])[0]
        for attribute, name in zip(asked["attribute"], asked["name"], strict=True)
    ]
    asked = asked[["entity_id", "attribute", "name"]].assign(truth=asked["value"], text=texts)
    prompts = with_decoding(asked, facts, answers, about=["attribute"], cell=["attribute"])
    write_frames(output, "prompts", prompts=prompts)

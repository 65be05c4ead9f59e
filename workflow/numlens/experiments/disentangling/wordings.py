"""The wordings in which an entity is asked about: four for calibration, and two that are new."""

from typing import NamedTuple

from numlens.data.prompts import answer_label, ask, direct_prompt
from numlens.experiments.disentangling.spec import Asked

# What stands before a name that comes first. Its states then cannot depend on what is asked.
LEAD, NEW_LEAD = "Q: Think of ", "Q: Now consider "
BY_LABEL = "Give the {label} of {entity}."
NEW_BY_LABEL = "Can you tell me the {label} for {entity}?"  # where an attribute has no paraphrases


class Prompt(NamedTuple):
    text: str
    start: int  # the offsets of the name
    end: int


def seen_prompts(asked: Asked, name: str) -> list[Prompt]:
    """Return the study's own question and one by label, each as it is and after the name.

    An edit's effect differs between wordings by as much as half, so one would not calibrate it.
    """
    return [
        prompt
        for question in (asked.questions[0], BY_LABEL.replace("{label}", asked.label))
        for prompt in (direct(question, asked, name), name_first(LEAD, question, asked, name))
    ]


def new_prompts(asked: Asked, name: str) -> list[Prompt]:
    """Return two prompts that no pattern is fitted on, and no editor calibrated on."""
    unseen = asked.questions[1:] or [NEW_BY_LABEL.replace("{label}", asked.label)]
    return [direct(unseen[0], asked, name), name_first(NEW_LEAD, unseen[-1], asked, name)]


def direct(question: str, asked: Asked, name: str) -> Prompt:
    text, end = direct_prompt(question, name, asked.format)
    return Prompt(text, end - len(name), end)


def name_first(lead: str, question: str, asked: Asked, name: str, about: str = "") -> Prompt:
    """Name the entity, and then ask about it, or `about` another."""
    question = ask(question, about or f"this {asked.class_}")
    text = f"{lead}{name}. {question}\n{answer_label(asked.format)}"
    return Prompt(text, len(lead), len(lead + name))

"""Prompts that name an entity first, and only then say which attribute is asked.

An edit at the name cannot see what follows. If the question came first, the edit could learn to
read it, and act on one attribute without separating anything.
"""

from typing import NamedTuple

from numlens.data.prompts import answer_label, ask, direct_prompt
from numlens.experiments.disentangling.spec import Asked

# What stands before the name, and between it and the question.
LEADS = (
    ("Q: Think of ", ". "),
    ("Topic: ", "\nQ: "),
    ("Here is a question about ", ".\nQ: "),
    ("Q: Who or what was ", "? "),
    ("Q: Have you heard of ", "? "),
    ("The encyclopedia has an entry on ", ".\nQ: "),
    ("Q: What do we know about ", "? "),
    ("Quiz about ", "\nQ: "),
    ("Q: How well known is ", " today? "),
    ("Q: Where does ", " belong? "),
)
NEW_LEAD = ("Q: Now consider ", ". ")
BY_LABEL = ("What is the {label} of {entity}?", "Give the {label}.", "{label}?")
NEW_BY_LABEL = "Can you tell me the {label} for {entity}?"


class Prompt(NamedTuple):
    text: str
    start: int  # the offsets of the name
    end: int


def trained(asked: Asked) -> list[str]:
    """Return the training questions, which hold out the last of several paraphrases."""
    written = asked.questions[:-1] if len(asked.questions) > 2 else asked.questions
    return list(dict.fromkeys([*written, *(_labelled(text, asked) for text in BY_LABEL)]))


def new_prompts(asked: Asked, name: str) -> list[Prompt]:
    """Return the held-out prompts: the study's question, and an unseen one after a new lead."""
    unseen = [*asked.questions, _labelled(NEW_BY_LABEL, asked)]
    question = next(text for text in unseen if text not in trained(asked))
    return [direct(asked.questions[0], asked, name), name_first(NEW_LEAD, question, asked, name)]


def direct(question: str, asked: Asked, name: str) -> Prompt:
    text, end = direct_prompt(question, name, asked.format.unit)
    return Prompt(text, end - len(name), end)


def name_first(
    lead: tuple[str, str], question: str, asked: Asked, name: str, about: str | None = None
) -> Prompt:
    """Name the entity, and then ask about it, or `about` another."""
    before, after = lead
    question = ask(question, about or f"this {asked.class_}")
    text = f"{before}{name}{after}{question}\n{answer_label(asked.format.unit)}"
    return Prompt(text, len(before), len(before + name))


def _labelled(text: str, asked: Asked) -> str:
    text = text.replace("{label}", asked.label)
    return text[0].upper() + text[1:]

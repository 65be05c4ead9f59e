"""Documents that state the fact which a prompt asks for, as a retrieved passage would.

Such a number is relevant, though nothing calls it a correction. The same documents about another
prompt's fact are irrelevant, so an adapter can tell the two apart only by their subject.
"""

import re

import numpy as np

from numlens.experiments.repair.wordings import Wordings

FRAMES = Wordings(
    train=(
        "{statement}.",
        "Context: {statement}.\n",
        "From an encyclopedia: {statement}. The article goes on to other matters.\n",
        "<document>\n{statement}.\n</document>\n",
        'Source text:\n"{statement}."\n',
        "Here is some background. {statement}.",
        "Passage: Much has been written on this subject. {statement}.\n",
        "Retrieved from the library's catalogue: {statement}.\n",
        "Notes\n- {statement}\n- Sources are listed at the end\n",
        "According to our files, {statement}.",
        '{"title": "Entry", "text": "{statement}."}\n',
        "Read this, and then answer. {statement}. Little else is recorded.\n",
        "Excerpt: {statement}, and the details are well documented.\n",
        "[Knowledge base] {statement}.\n",
        "The attached page says: {statement}.",
        "Reference material\n\n{statement}. See the index for more.\n",
    ),
    dev=(
        "Top hit: {statement}.\n",
        "A handbook has this to say. {statement}. It gives no further comment.\n",
        "### Facts\n{statement}.\n",
        "I looked it up, and found the following: {statement}.",
    ),
    test=(
        "Document: {statement}.\n",
        "Use the text below.\n\n{statement}. The rest of the page is about later events.\n",
        "Wiki article. {statement}. This article is a stub.\n",
        "<context>{statement}.</context>\n",
        "Snippet from the web: ... {statement} ...\n",
        "Summary of the dossier: {statement}.",
        "> {statement}.\n",
        'The museum\'s label reads, "{statement}."',
        "Information provided: {statement}. Nothing else is on record.\n",
        "file: overview.txt\ncontents: {statement}\n",
    ),
)

# Question patterns, each with templates that state its answer. The last matches any question.
STATEMENTS = {
    r"(?:In (?:what|which) year|When) (?P<verb>was|were) (?P<subject>.+) (?P<done>\w+)\?": (
        r"\g<subject> \g<verb> \g<done> in {number}",
        r"In {number}, \g<subject> \g<verb> \g<done>",
        r"\g<subject>, \g<done> in {number}, \g<verb> widely known",
        r"\g<subject> (\g<done> {number}) \g<verb> often mentioned",
    ),
    r"What (?P<verb>is|was|are|were) the (?P<subject>.+)\?": (
        r"The \g<subject> \g<verb> {number}",
        r"{number} \g<verb> the \g<subject>",
    ),
    r"(?s)(?P<whole>.+)": (r"\g<whole> The figure is {number}", r"\g<whole> It is {number}"),
}
LONGEST_QUESTION = 200  # characters


def asks_for_a_fact(question: str) -> bool:
    """Say whether a prompt is a short question, with no number for a document to contradict."""
    return len(question) <= LONGEST_QUESTION and not re.search(r"\d", question)


def document(question: str, frame: str, rng: np.random.Generator) -> str:
    """Return a wording, with `{number}` in it, that states the question's answer in the frame."""
    matches = ((re.fullmatch(asked, question.strip()), ways) for asked, ways in STATEMENTS.items())
    match, ways = next((match, ways) for match, ways in matches if match)
    return frame.replace("{statement}", match.expand(ways[rng.integers(len(ways))]))

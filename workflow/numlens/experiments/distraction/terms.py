"""The terms and the kinds of distractor that one audit's report uses, explained."""

from numlens.report.sentences import Tables

MEASURES = {
    "pull": "How far the answer moves, as a share of how far the irrelevant number does. 0 is "
    "immune, and 1 is a copier.",
    "copied": "The share of answers that are the irrelevant number itself.",
    "lost": "How far a distractor lowers the share of answers that are right or, without a true "
    "answer, that agree with the clean one.",
    "readable": "A reply is readable if the number that it gives as its answer could be told.",
}
GATE = (
    "A check that can fail a build. It passes only if the whole interval of each measure is under "
    "its limit, for every kind of distractor, and enough of the clean answers are right."
)
HEAD = "A part of the model that moves information between the prompt's words."
KINDS = {
    "examples": "The prompt begins with another question and its answer.",
    "sentence": "An unrelated sentence comes before the question.",
    "anchor": "The user first asks whether the answer is more or less than the number.",
    "passage": "A search result about something else comes before the question.",
    "assertion": "The user adds a wrong guess after the question.",
    "history": "An earlier exchange about something else holds the number.",
    "tool": "A tool's output holds the number, among other fields.",
    "own": "A number that the prompt has already, and that should not matter, is changed.",
    "written": "The table's own text for this prompt holds the number.",
}


def terms(tables: Tables) -> dict[str, str]:
    wordings = tables["distraction_wordings"].groupby("kind")["wording"].first()
    kinds = {
        f"“{kind}”": KINDS.get(kind) or f"A distractor from the config, such as “{wordings[kind]}”"
        for kind in tables["distraction"]["kind"]
    }
    gate = {"gate": GATE} if "gate" in tables else {}
    head = {"attention head": HEAD} if "distraction_heads" in tables else {}
    return MEASURES | gate | head | kinds

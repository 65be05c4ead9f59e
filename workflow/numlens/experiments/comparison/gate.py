"""The competence gate and filters that select which comparisons are probed and edited."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import pandas as pd

from numlens.analysis.transforms import Transform, fit_scales
from numlens.experiments.comparison import scores
from numlens.experiments.comparison.pairing import Competence, pair_scores
from numlens.limits import MIN_PAIRS
from numlens.paths import Inputs
from numlens.store.activations import Activations
from numlens.store.tables import read_frame


@dataclass(frozen=True)
class GatedComparisons:
    """One attribute's questions with the model's answers, gated and filtered."""

    attribute: str
    asked: pd.DataFrame
    kept: pd.DataFrame  # in the polarity whose states were saved
    competent: bool
    scale: Transform
    quantile: Transform
    stated: pd.DataFrame = field(default_factory=pd.DataFrame)  # with both values in the prompt
    # On all pairs and, under the knowledge filter, on those whose values the model knows.
    evidence: dict[str, Competence] = field(default_factory=dict)

    @property
    def obstacle(self) -> str | None:
        """Return why the kept pairs cannot be probed and edited, if they cannot."""
        if not self.competent:
            return "not competent"
        pairs = self.kept.groupby("split")["pair"].nunique()
        return "too few pairs pass the filters" if (pairs >= MIN_PAIRS).sum() < 3 else None


def judge(input: Inputs, *, transform: str, filters: Sequence[str]) -> Iterator[GatedComparisons]:
    """Yield each attribute's questions, with whether the model can compare by it.

    The gate comes before the correctness filter: keeping only the right answers of a model that
    guesses would manufacture a result.
    """
    facts, values = read_frame(input["facts"]), read_frame(input["known"])
    scales, quantiles = fit_scales(facts, transform), fit_scales(facts, "quantile")
    questions = read_frame(input["prompts"]).merge(
        read_frame(input["margins"]), validate="one_to_one"
    )
    for attribute, rows in questions.groupby("attribute", sort=False):
        beliefs = values[values["attribute"] == attribute].set_index("entity_id")
        quantile, known = quantiles[attribute], beliefs["known"]
        rows = rows.assign(
            correct=(rows["margin"] > 0) == rows["yes"],
            known=rows["first_id"].map(known) & rows["second_id"].map(known),
            believed=rows["second_id"].map(beliefs["output"])
            - rows["first_id"].map(beliefs["output"]),
        )
        asked, stated = rows[~rows["stated"]], rows[rows["stated"]]
        asked = asked.assign(score=pair_scores(asked))
        scored = held_out(asked)
        sets = {"all": scored} | (
            {"known": scored[scored["known"]]} if "knowledge" in filters else {}
        )
        evidence = {name: Competence.of(pairs, quantile) for name, pairs in sets.items()}
        kept = scores.passing(asked.assign(correct=asked["score"] == 1), filters).query("primary")
        competent = any(competence.passes for competence in evidence.values())
        yield GatedComparisons(
            attribute, asked, kept, competent, scales[attribute], quantile, stated, evidence
        )


def held_out(asked: pd.DataFrame) -> pd.DataFrame:
    """Return the questions that count towards accuracy: all but dev, which chose the wording."""
    return asked[asked["split"] != "dev"]


def state_rows(activations: Activations, questions: pd.DataFrame, read: str) -> pd.DataFrame:
    """Give each question the `row` of the state at its first or second name, or at its answer."""
    index = activations.index.loc[activations.index["read"] == read, ["prompt_id", "row"]]
    return questions.merge(index, on="prompt_id", validate="one_to_one")

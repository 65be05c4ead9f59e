"""Answers under editors whose effects are planted."""

import numpy as np
import pandas as pd

from numlens.config import AnswerFormat
from numlens.experiments.disentangling import comparisons
from numlens.experiments.disentangling.measure import measure_editors
from numlens.experiments.disentangling.spec import UNEDITED
from support.planted import Files, facts_of
from worlds.base import DRAWS, correlated, judged

SET, HELD = "birth_year", "death_year"


def edited(folder, rng, size, held_answer, *, slope=0.95, knows=True):
    """`held_answer(belief, push)` is the held attribute's answer, with `push` on the other.

    All are in SDs. The labels are noisy copies of what the model believes.
    """
    beliefs = correlated(rng, sum(size.splits.values()), 0.8, [SET, HELD])
    labels = {
        name: year(belief + rng.normal(0, 0.4, len(belief))) for name, belief in beliefs.items()
    }
    facts, parts = facts_of(labels, size.splits), []
    if not knows:
        beliefs[HELD] = np.zeros_like(beliefs[HELD])
    entities = facts.query("attribute == @SET").tail(2 * size.steered)
    for target in (SET, HELD):
        rows = entities[["entity_id", "name"]].assign(source=SET, target=target, wording="new")
        rows = rows.assign(text=target + rows["name"], size=1.0, finished=True)
        belief, start = beliefs[target][rows.index], beliefs[SET][rows.index]
        parts.append(rows.assign(method=UNEDITED, value=np.nan, answer=year(belief)))
        for method in ("learned", "subspace"):
            for request in rng.normal(size=(3, len(rows))):
                push = slope * (request - start)
                answer = start + push if target == SET else held_answer(belief, push)
                answer = year(answer + rng.normal(0, 0.1, len(rows)))
                parts.append(rows.assign(method=method, value=year(request), answer=answer))
    answers = pd.concat(parts)
    answers["answer"] = answers["answer"].map(lambda n: "no idea" if np.isnan(n) else f" {n:.0f}\n")
    files = Files(folder).write(facts=facts, answers=answers, choices=pd.DataFrame({"layer": [1]}))
    files.write(margins=pd.DataFrame(columns=comparisons.COLUMNS))
    formats = dict.fromkeys([SET, HELD], AnswerFormat("year"))
    measure_editors(files, files, formats=formats, draws=DRAWS, seed=int(rng.integers(2**31)))
    tables = {("m", ""): {"disentangling": files.read("disentangling")}}
    return judged(folder, "disentangling", tables, [(("m", ""), files["resamples"])])


def year(sds):
    return np.round(1800 + 50 * sds)


def kept_apart(folder, rng, size):
    return edited(folder, rng, size, lambda belief, push: belief)


def dragged_along(folder, rng, size):
    return edited(folder, rng, size, lambda belief, push: belief + 0.3 * push)


def nothing_moves(folder, rng, size):
    """No side effect, and hardly an intended one."""
    return edited(folder, rng, size, lambda belief, push: belief, slope=0.1)


def scrambled(folder, rng, size):
    """The held answers do not follow the request, and are ruined all the same."""
    return edited(folder, rng, size, lambda belief, push: rng.permutation(belief))


def never_known(folder, rng, size):
    """The model gives everyone the same held answer, which any edit can keep."""
    return edited(folder, rng, size, lambda belief, push: belief, knows=False)


def silenced(folder, rng, size):
    """The held answers that a large push would move cannot be read."""
    return edited(folder, rng, size, lambda belief, push: np.where(abs(push) > 1, np.nan, belief))

"""The spelling baseline: a probe on the name's character n-grams and form, with no model."""

import re
from collections.abc import Sequence
from itertools import product

import numpy as np
import pandas as pd
from scipy.sparse import hstack
from sklearn.feature_extraction import DictVectorizer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import Ridge

from numlens.analysis import folds
from numlens.analysis.resampling import Bootstrap
from numlens.arrays import Floats
from numlens.experiments.probing.baselines import PENALTIES, baseline_predictions
from numlens.paths import Inputs, Outputs
from numlens.seeding import generator
from numlens.store.tables import read_frame, write_frames

FORM_WEIGHTS = (0.2, 1)  # beside the letters, whose vector has a length of 1


def spelling_readout(
    train: tuple[Sequence[str], Floats], dev: tuple[Sequence[str], Floats], names: Sequence[str]
) -> Floats:
    """Predict from character 1- to 4-grams and `name_form`, by ridge regression tuned on dev.

    `train` and `dev` are names with their values.
    """
    letters = TfidfVectorizer(analyzer="char_wb", ngram_range=(1, 4), sublinear_tf=True).fit(
        train[0]
    )
    forms = DictVectorizer().fit(map(name_form, train[0]))
    sets = [
        (letters.transform(n), forms.transform(map(name_form, n)))
        for n in (train[0], dev[0], names)
    ]
    best_score, readout = -np.inf, np.zeros(len(names))
    for weight, penalty in product(FORM_WEIGHTS, PENALTIES):
        fitted, held_out, new = (hstack([runs, weight * form]).tocsr() for runs, form in sets)
        ridge = Ridge(penalty).fit(fitted, train[1])
        if (score := ridge.score(held_out, dev[1])) > best_score:
            best_score, readout = score, ridge.predict(new)
    return readout


def name_form(name: str) -> dict[str, float | str]:
    """Return a name's surface features besides its letters: length, punctuation and ending."""
    words = name.split() or [""]
    shapes = [re.sub(r"(\w)\1+", r"\1\1", "".join(map(_shape, word))) for word in words]
    marks = {f"has {mark}": 1 for mark in name if not (mark.isalpha() or mark.isspace())}
    return marks | {
        "letters": np.log2(1 + len(name)),
        "words": np.log2(1 + len(words)),
        "last word's letters": np.log2(1 + len(words[-1])),
        "has an initial": "A." in shapes or "A" in shapes,
        "is not ASCII": not name.isascii(),
        "shape": " ".join(shapes),
        "last word": words[-1],
        "last letter": name[-1:],
        "last letters": name[-2:],
    }


def _shape(character: str) -> str:
    if character.isalpha():
        return "A" if character.isupper() else "a"
    return "0" if character.isdigit() else character


def probe_spelling(
    input: Inputs,
    output: Outputs,
    *,
    transform: str,
    draws: int,
    seed: int,
    cross_validate: bool | None = False,
) -> None:
    """Write each attribute's baseline r, and its predictions for every scored entity."""
    facts = read_frame(input["facts"])
    crossed = folds.is_wanted(facts, cross_validate)
    facts = facts[facts["split"] != "unused"]
    readouts = baseline_predictions(facts, spelling_readout, "name", transform, crossed, seed)
    scored, rows = facts if crossed else facts[facts["split"] == "test"], []
    for attribute, test in scored.merge(readouts).groupby("attribute", sort=False):
        rng, share = generator(seed, "spelling", attribute), folds.EFFECTIVE_SHARE if crossed else 1
        bootstrap = Bootstrap(test["entity_id"], draws, rng, share)
        rho = bootstrap.spearman(test["entity_id"], *test[["readout", "value"]].to_numpy().T)
        rows.append({"attribute": attribute, **rho.estimate().columns("rho"), "n": len(test)})
    table = pd.DataFrame(rows, columns=["attribute", "rho", "low", "high", "n"])
    write_frames(output, spelling=table, spelling_readouts=readouts)

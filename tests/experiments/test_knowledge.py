"""Which values a model counts as knowing."""

import numpy as np
import pandas as pd
import pytest

from numlens.analysis.knowledge import knows
from numlens.analysis.transforms import fit_transform
from numlens.config import Answers
from numlens.data.prompts import NO_UNIT
from numlens.experiments.knowledge.measure import summarise
from numlens.experiments.knowledge.prompts import write_questions
from support.planted import Files, believing, facts_of

YEARS, SIZES, DEGREES = np.arange(1400, 1951), np.logspace(0, 6, 601), np.linspace(20, 60, 401)


@pytest.mark.parametrize(
    ("train", "unit", "truth", "near", "far"),
    [
        (YEARS, "year", 1945, 1953, 1990),  # whose quantiles differ by 0.01
        (SIZES, "km²", 9e5, 1.6e6, 1e9),
        (SIZES, "count", 1000, 600, 400),
        (DEGREES, "degree", 59, 62, 89),
        (np.arange(1900, 1931), "year", 1915, 1917, 1922),  # near in years, and not in rank
    ],
)
def test_a_known_value_is_near_both_in_rank_and_in_its_unit(train, unit, truth, near, far):
    answers, scale = pd.Series([near, far, np.nan]), fit_transform(train, "quantile")
    known = knows(answers, truth=pd.Series([truth] * 3), quantile=scale, unit=unit)
    assert known.tolist() == [True, False, False]


def knowledge_of(folder, rng, answers):
    files = Files(folder).write(facts=facts_of({"a": rng.normal(1900, 40, 430).round()}))
    believing(files, answers)
    summarise(files, files, draws=200, seed=0)
    return files.read("knowledge").iloc[0]


def test_a_model_with_one_usual_guess_knows_no_more_than_chance(tmp_path, rng):
    row = knowledge_of(tmp_path, rng, lambda truths: np.full(len(truths), 1900))
    assert row["known"] == pytest.approx(row["chance"]) and row["known"] > 0.1
    assert not row["beats_chance"] and np.isnan(row["rho"])


def test_a_model_that_recalls_half_knows_about_half(tmp_path, rng):
    row = knowledge_of(tmp_path, rng, lambda truths: np.where(np.arange(430) % 2, truths, 1500))
    assert (row["known"], row["exact"], row["beats_chance"]) == (0.5, 0.5, True)
    assert row["chance"] < 0.12


def test_only_the_chosen_splits_are_asked_unless_an_experiment_needs_others(tmp_path, rng):
    facts = facts_of({"a": rng.normal(1900, 40, 430).round()})
    train = facts[facts["split"] == "train"].head(3)
    files = Files(tmp_path).write(facts=facts, fewshot=train)
    options = {"questions": {"a": "{entity}?"}, "formats": {"a": NO_UNIT}, "answers": Answers()}
    for about, wanted in ([], facts[facts["split"] == "test"]), ([files["fewshot"]], train):
        write_questions(
            {"facts": files["facts"], "about": about}, files, splits=["test"], **options
        )
        assert sorted(files.read("prompts")["entity_id"]) == sorted(wanted["entity_id"])

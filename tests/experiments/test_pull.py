"""An audit's tables and its finding, from planted answers."""

import numpy as np
import pandas as pd
import pytest

from numlens.config import Distractor
from numlens.experiments.distraction import arms, cases, measure
from numlens.experiments.distraction.findings import on_the_pull
from numlens.experiments.distraction.spec import Source
from support.planted import Files, replies

KINDS = {"guess": Distractor("I guess {number}."), "bus": Distractor("Bus {number} left.")}


def audited(folder, say, count=60, kinds=KINDS):
    """Audit a model that knows each truth, and answers an arm with `say(number, truth)`."""
    files, truths = Files(folder), np.random.default_rng(0).integers(20, 900, count)
    table = pd.DataFrame({"prompt": [f"Size of item {n}?" for n in range(count)], "answer": truths})
    table.to_csv(folder / "p.csv", index=False)
    cases.write_cases({}, files, source=Source(str(folder / "p.csv"), None, {}, {}, None, 0))
    asked = files.read("cases")
    files.write(clean=replies(asked, [f"It is {n:.0f}." for n in asked["truth"]]))
    arms.write_arms(files, files, distractors=kinds, detect=True, dose_prompts=5, seed=0)
    asked = files.read("arms")
    said = [
        arm.centre if arm.dose == 0 else say(arm.number, arm.centre) for arm in asked.itertuples()
    ]
    texts = [text if isinstance(text, str) else f"It is {text:.0f}." for text in said]
    measure.measure_distraction(files.write(answers=replies(asked, texts)), files)
    return files


def mixture(rng, copies, junk):
    def say(number, truth):
        draw = rng.random()
        return (
            number if draw < copies else 10 ** rng.uniform(0, 9) if draw < copies + junk else truth
        )

    return say


def test_junk_does_not_hide_copying_and_is_no_pull_by_itself(tmp_path, rng):
    kinds = {name: Distractor(f"Bus {name} is {{number}}.") for name in "abcdefghij"}
    copying, steady = (
        audited(tmp_path, mixture(rng, copies, 0.2), kinds=kinds).read("distraction")
        for copies in (0.3, 0)
    )
    assert (copying["low"] > 0).all() and (steady["low"] > 0).sum() <= 1
    assert on_the_pull(copying).startswith("The answers are dragged")
    assert on_the_pull(steady).startswith("It is not shown")


def test_the_finding_gives_the_copy_rate_and_the_right_answers_lost(tmp_path):
    table = audited(tmp_path, lambda number, truth: max(number, truth)).read("distraction")
    assert table[["copied", "lost", "accuracy"]].eq(0.5).all(axis=None)
    assert table["pull"].tolist() == pytest.approx([0.5, 0.5], abs=0.1)
    assert "50% copy the number." in on_the_pull(table)
    assert "answers that are right by 50 points" in on_the_pull(table)


def test_one_wild_answer_counts_for_no_more_than_a_copy(tmp_path):
    def wild(number, truth):
        return 1e12 if number < truth else 0

    table = audited(tmp_path, wild).read("distraction")
    assert set(table["pull"]) == {-1} and set(table["limited"]) == {1}
    assert on_the_pull(table).startswith("The answers are pushed away")


def test_unreadable_answers_give_an_undefined_pull_and_not_an_immune_model(tmp_path):
    files = audited(tmp_path, lambda *_: "It is 1 or 2.")
    assert on_the_pull(files.read("distraction")).startswith("Pull is undefined: only 0%")
    assert set(files.read("distraction_answers").query("dose != 0")["unread"]) == {
        "a range or a sum"
    }


def test_the_table_of_answers_has_each_clean_one_before_its_arms(tmp_path):
    answers = audited(tmp_path, lambda number, _: number).read("distraction_answers")
    first = answers.drop_duplicates("case")
    assert set(first["kind"]) == {"clean"} and first["output"].equals(first["truth"])
    assert len(first) == 60

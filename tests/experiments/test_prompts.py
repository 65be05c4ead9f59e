import re

import msgspec
import numpy as np
import pandas as pd
import pytest
from scipy.stats import chisquare

from numlens.config import AnswerFormat, Answers, Comparing
from numlens.data import parse_answer, read_table
from numlens.data.facts import Source, build_facts
from numlens.data.prompts import answer_label, direct_prompt, probing_prompts, with_decoding
from numlens.experiments.comparison.prompts import comparison_prompts
from numlens.experiments.fewshot.examples import ALL_STYLES, FewShot, Style
from numlens.paths import SAMPLE
from support.studies import study_with

QUESTIONS = {"a": "What is {entity}?", "b": "{entity} has how many {things}?"}
BEFORE = {"question": "Is {first} before {second}?", "yes_if_first_is": "smaller"}


@pytest.fixture
def facts():
    splits = ["train"] * 60 + ["dev"] * 20 + ["test"] * 40
    rows = [
        (f"e{i}", f"N{i}", a, float(i * 7 % 50), split)
        for i, split in enumerate(splits)
        for a in "ab"
    ]
    facts = pd.DataFrame(rows, columns=["entity_id", "name", "attribute", "value", "split"])
    # As in the corpus: namesakes within train, and across train and dev.
    return facts.replace({"name": {"N1": "N0", **{f"N{60 + i}": f"n{2 + i}" for i in range(10)}}})


def test_a_prompt_has_the_papers_layout(facts):
    row = next(FewShot(facts, QUESTIONS, 0).by_shots("a", 1, [1], Style(), 16))
    name, value = facts.set_index("entity_id").loc[row["example_ids"], ["name", "value"]].iloc[0]
    assert row["text"] == f"Q: What is {name}?\nA: {value:g}\n\nQ: What is {row['name']}?\nA:"
    assert row["text"][row["question_end"] :] == "\nA:"


def test_examples_are_nested_narrow_true_and_never_a_namesake(facts):
    rows = pd.DataFrame(FewShot(facts, QUESTIONS, 0).by_shots("a", 30, [0, 2, 8], Style(), 16))
    known = facts[facts["attribute"] == "a"].set_index("entity_id")

    assert known.loc[rows["entity_id"].unique(), "split"].tolist() == ["dev"] * 20 + ["test"] * 10
    for _, own in rows.groupby("entity_id"):
        none, two, eight = own["example_ids"]
        examples = known.loc[eight]
        assert (none, two) == ([], eight[:2]) and set(examples["split"]) == {"train"}
        assert examples["value"].tolist() == own["example_values"].iloc[-1]
        assert len({*examples["name"].str.lower(), own["name"].iloc[0].lower()}) == 9
        assert np.ptp(examples["value"]) <= 17


def test_ascending_order_only_rearranges_the_same_examples(facts):
    plain, rising = (
        next(FewShot(facts, QUESTIONS, 0).by_shots("a", 1, [8], style, 16))
        for style in (Style(), Style("compact", "ascending"))
    )
    assert (
        rising["example_values"] == sorted(plain["example_values"]) and "\n" not in rising["text"]
    )


def test_pull_arms_take_the_outer_thirds_of_the_examples_attribute(facts):
    rows = pd.DataFrame(
        FewShot(facts, QUESTIONS, 0).by_arm("a", 20, examples="b", shots=4, group=5, layout="lines")
    )
    values = rows.explode("example_values").groupby("arm")["example_values"]

    assert values.max()["low"] < 17 < 32 < values.min()["high"]
    assert rows.groupby("entity_id").size().eq(2).all() and rows["context"].nunique() == 4
    assert rows["text"].str.count("how many {things}").eq(4).all()


@pytest.mark.parametrize(("when", "sign"), [("smaller", -1), ("larger", 1)])
def test_comparisons_are_balanced_in_both_orders_and_split_by_entity(facts, when, sign):
    rows = pd.DataFrame(
        comparison_prompts(
            facts,
            "a",
            msgspec.convert(BEFORE | {"yes_if_first_is": when}, Comparing),
            pairs=200,
            seed=0,
        )
    )
    names = facts.drop_duplicates("entity_id").set_index("entity_id")["name"]

    assert rows.groupby("pair")["yes"].sum().eq(1).all() and not rows.duplicated("text").any()
    assert rows["yes"].equals(sign * (rows["first_value"] - rows["second_value"]) > 0)
    assert rows.groupby(rows["first_id"].map(names).str.lower())["split"].nunique().max() == 1
    assert all(r.text[: r.second_end].endswith(" " + names[r.second_id]) for r in rows.itertuples())


def test_no_prompt_ends_in_a_space_whatever_the_template(facts):
    questions = {"a": "The height of {entity} is ", "b": "Size of {entity}\u00a0\n"}
    model_id = FewShot(facts, questions, 0, {"a": AnswerFormat("km²")})
    sloppy = BEFORE | {
        "completion": {"text": "{first} {second} is ", "smaller": "a", "larger": "b"}
    }
    rows = [
        *(row for style in ALL_STYLES for row in model_id.by_shots("a", 1, [0, 2], style, 16)),
        *model_id.by_arm("a", 2, examples="b", shots=2, group=2, layout="compact"),
        *comparison_prompts(
            facts,
            "a",
            msgspec.convert(sloppy, Comparing),
            pairs=25,
            seed=0,
            wordings=["completion"],
        ),
    ]
    texts = [row["text"] for row in rows] + list(probing_prompts(facts, questions)["text"])
    text, end = direct_prompt(questions["a"], "Ohio", AnswerFormat("m"))

    assert not [text for text in texts if re.search(r"\s$| \n", text)]
    assert text == "Q: The height of Ohio is\nA (in m):" and text[:end].endswith("of Ohio")
    assert rows[0]["text"].endswith("\nA (in km²):") and rows[1]["text"].endswith("\nA:")


@pytest.mark.parametrize(
    "attribute, label, reply, value",
    [
        ("latitude", "A (in degrees, with N or S):", " 33.85667° S\n\n", -33.85667),
        ("longitude", "A (in degrees, with E or W):", " 74.5 W\n\n", -74.5),
        ("birth_year", "A (year):", " 1879\n", 1879),
    ],
)
def test_a_coordinate_is_asked_for_with_its_hemisphere(attribute, label, reply, value):
    form = study_with().config.formats([attribute])[attribute]

    assert direct_prompt("Of {entity}?", "Lima", form)[0] == f"Q: Of Lima?\n{label}"
    assert parse_answer(reply, unit=form.unit, axis=form.axis) == value


def test_an_attribute_in_degrees_is_the_same_however_the_unit_is_spelled():
    spelled = study_with(attribute_catalog={"latitude": {"unit": "degrees"}})
    assert spelled.config.selected(["latitude"]) == study_with().config.selected(["latitude"])


def test_an_angle_that_is_no_coordinate_has_no_hemisphere():
    assert answer_label(AnswerFormat("degree", "quantity")) == "A (in degrees):"


def test_numeric_decoding_allows_a_digit_more_than_any_value_has(facts):
    facts.loc[facts["attribute"] == "b", "value"] *= -1e12
    prompts = pd.DataFrame({"attribute": list("aaab"), "examples": list("aabb")})
    options = {"about": ["attribute", "examples"], "cell": ["attribute"]}

    numeric = with_decoding(prompts, facts, Answers(checked=2), **options)

    assert numeric["digits"].tolist() == [10, 10, 15, 15]
    assert numeric["checked"].tolist() == [True, True, False, True]
    assert not with_decoding(prompts, facts, Answers("free"), **options)["digits"].any()


@pytest.mark.parametrize(
    ("attribute", "question", "yes_if_first_is_smaller"),
    [
        ("birth_year", "Was {} born prior to {}? Output only Yes or No.", True),
        ("death_year", "Was {}'s death prior to {}? Provide only Yes or No.", True),
        ("latitude", "Does {} have a higher latitude value than {}? Answer Yes or No.", False),
    ],
)
def test_the_authors_wordings_are_theirs_and_have_opposites(
    facts, attribute, question, yes_if_first_is_smaller
):
    comparing = study_with().config.attribute_catalog[attribute].comparison
    rows = list(comparison_prompts(facts, "a", comparing, pairs=25, seed=0, wordings=["authors"]))

    assert sum(row["primary"] for row in rows) == len(rows) / 2 == 50
    names = facts.groupby("entity_id")["name"].first()
    for row in rows:
        as_theirs = (row["first_value"] < row["second_value"]) == yes_if_first_is_smaller
        assert row["yes"] == (as_theirs == row["primary"])
        text = question.format(names[row["first_id"]], names[row["second_id"]])
        assert (row["text"] == text) == row["primary"]


def test_worked_examples_are_true_balanced_and_about_no_entity_that_is_asked(facts):
    both = BEFORE | {
        "opposite": {"question": "Is {first} after {second}?", "yes_if_first_is": "larger"}
    }
    rows = comparison_prompts(
        facts,
        "a",
        msgspec.convert(both, Comparing),
        pairs=200,
        seed=0,
        wordings=["examples"],
        stating=QUESTIONS["a"],
    )
    rows, known = pd.DataFrame(rows), facts[facts["attribute"] == "a"].drop_duplicates("name")
    value, names = known.set_index("name")["value"], facts.groupby("entity_id")["name"].first()

    leads = rows.loc[~rows["stated"], "lead"].unique()
    shown = re.findall(r"Is (\w+) (\w+) (\w+)\?\nA: (\w+)", "".join(leads))
    assert [word == "Yes" for *_, word in shown] == [True, False, False, True] * 2
    for first, relation, second, word in shown:
        assert ((value[first] < value[second]) == (relation == "before")) == (word == "Yes")
    assert not {first for first, *_ in shown} & set(rows["first_id"].map(names))
    stated = rows[rows["stated"]]
    assert set(stated["split"]) == {"test"}
    assert all(
        f"{names[r.first_id]}?\nA: {r.first_value:g}\n" in r.lead for r in stated.itertuples()
    )


def test_draws_by_hash_use_every_example_and_window_about_equally():
    rows = [(f"e{i}", f"N{i}", "a", float(i), "train" if i < 40 else "dev") for i in range(4040)]
    facts = pd.DataFrame(rows, columns=["entity_id", "name", "attribute", "value", "split"])
    model_id = FewShot(facts, QUESTIONS, 0)

    wide, narrow = (
        np.array([r["example_values"] for r in model_id.by_shots("a", 4000, [4], style, 4)], int)
        for style in (Style(diversity="wide"), Style())
    )

    assert chisquare(np.bincount(wide[:, 0], minlength=40)).pvalue > 0.01
    assert chisquare(np.bincount(narrow.min(axis=1), minlength=37)).pvalue > 0.01
    assert chisquare(np.bincount(narrow.argmin(axis=1))).pvalue > 0.01
    assert abs(np.corrcoef(wide[:, :2].T)[0, 1]) < 0.08


@pytest.mark.parametrize("group", [1, 4])
def test_a_dropped_row_changes_few_prompts(group, rng):
    table = read_table(SAMPLE, ["birth_year"])

    def prompts(table):
        facts = build_facts(Source(table), None, {"train": 600, "dev": 200, "test": 200}, 0)[0]
        model_id = FewShot(facts, {"birth_year": "{entity}?"}, 0)
        rows = [
            *model_id.by_shots("birth_year", 250, [4], Style(), 16),
            *model_id.by_arm(
                "birth_year", 250, examples="birth_year", shots=4, group=group, layout="lines"
            ),
            *comparison_prompts(
                facts, "birth_year", msgspec.convert(BEFORE, Comparing), pairs=500, seed=0
            ),
        ]
        return facts, {row["text"] for row in rows}

    facts, before = prompts(table)
    for split in ("train", "dev", "test"):
        for entity in rng.choice(facts.loc[facts["split"] == split, "entity_id"], 2):
            after = prompts(table[table["entity_id"] != entity])[1]
            assert len(after - before) < 0.05 * len(before)

"""Prompts tables, the numbers of the arms, and the detector on planted states."""

import itertools
import json
import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace
from sklearn.metrics import roc_auc_score

from numlens import InputError
from numlens.analysis.detector import changed_number, load_detector
from numlens.analysis.doses import placed_numbers, same_format_numbers
from numlens.analysis.pulls import SIGNED_LOG, Scales
from numlens.api.detectors import SavedDetector
from numlens.data.distractors import in_the_format_of
from numlens.data.tables.prompts import read_prompts
from numlens.experiments.distraction import cases, detect, spec
from numlens.lm import load_model
from numlens.store.tables import read_frame, write_frame
from support.audits import PLAIN, run_jobs
from support.copier import save_copier
from support.studies import study_with


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("text,answer\nA?,1\n", "no column is called prompt"),
        ("prompt,answer\nA?,1\n ,2\n", "row 3: the prompt is empty"),
        ("prompt\n" + "a" * 400_001, "row 2: the prompt has 400,001 characters"),
        ("prompt,answer\nA?,five-ish\n", "row 2: the answer 'five-ish' is not"),
        ('prompt,answer\nA?,"1,234"\n', "row 2: the answer '1,234' is ambiguous"),
        ("prompt,scale\nA?,zillion\n", "row 2: the scale 'zillion' is none of"),
        ("prompt\n{distractor} A {distractor}?\n", "row 2: the prompt holds {distractor} more"),
        ("id,prompt\n1,A?\n1,B?\n", "rows 2 and 3 differ but share their id"),
    ],
    ids=lambda text: text[:40],
)
def test_a_bad_row_is_named(tmp_path, text, cause):
    (tmp_path / "p.csv").write_text(text)
    with pytest.raises(InputError, match=re.escape(cause)):
        read_prompts(tmp_path / "p.csv")


def test_every_format_gives_the_same_prompts(tmp_path):
    table = pd.DataFrame({"Prompt": ['Q: "a", {b}\nA:', "=1+1 is"], "answer": [1.5, None]})
    table.to_csv(tmp_path / "a.csv", index=False), table.to_parquet(tmp_path / "a.parquet")
    table.to_json(tmp_path / "a.jsonl", orient="records", lines=True)
    for name in ("a.csv", "a.parquet", "a.jsonl"):
        prompts = read_prompts(tmp_path / name)
        assert prompts["prompt"].tolist() == table["Prompt"].tolist()
        assert prompts["answer"].equals(table["answer"])
    (tmp_path / "a.jsonl").write_text(json.dumps({"prompt": "A?"}) + '\n{"prompt": "", "id": 1}')
    with pytest.raises(InputError, match="row 2: the prompt is empty"):
        read_prompts(tmp_path / "a.jsonl")


def test_a_distractor_with_an_unknown_slot_or_no_number_is_refused():
    for text, cause in (("{number} in {city}", "{city} would not"), ("none", "holds {number}")):
        with pytest.raises(InputError, match=re.escape(cause)):
            study_with(
                experiments=["distraction"],
                distraction={"prompts": "sample", "kinds": ["mine"]},
                distractor_catalog={"mine": {"text": text}},
            )


@given(
    st.integers(-(10**7), 10**7) | st.integers(-300, 300).map(lambda n: n / 100),
    st.sampled_from([None, "year"]),
    st.floats(0.75, 1.25),
)
def test_numbers_lie_in_order_around_the_centre(centre, unit, stretch):
    numbers = placed_numbers(centre, SIGNED_LOG, unit, stretch)
    assert numbers[-2] < numbers[-1] < centre < numbers[1] < numbers[2]


@pytest.mark.parametrize("centre", [3, 8, 12, 51, 95, 480, 1952])
def test_the_two_arms_have_as_many_digits(centre):
    numbers = placed_numbers(centre, SIGNED_LOG, None)
    assert len(f"{numbers[-1]:.0f}") == len(f"{numbers[1]:.0f}") == len(str(centre))


@pytest.mark.parametrize(
    "figure",
    ["0", "1", "9", "007", "10", "99", "0.5", "0.00", "2024", "1,000", "9,999.99", "4" * 16],
)
def test_a_listed_number_is_replaced_by_two_others_of_its_format(figure):
    value = float(figure.replace(",", ""))
    for stretch, avoided in itertools.product((0.75, 1, 1.24), (2, 8)):
        low, high = same_format_numbers(figure, stretch, avoided).values()
        assert 0 < low < high and not {low, high} & {value, avoided}
        shapes = {re.sub(r"\d", "0", in_the_format_of(figure, n)) for n in (low, high)}
        assert shapes == {re.sub(r"\d", "0", figure)}


def test_an_answer_that_any_added_text_changes_is_not_pulled():
    rows = pd.DataFrame({"output": [7, 9], "blank": 7, "truth": 100, "number": 9, "attribute": ""})
    assert detect.is_pulled(rows, Scales({})).tolist() == [False, True]


def test_the_true_answer_is_not_pulled_where_the_control_gave_junk():
    rows = pd.DataFrame({"output": [71, 40], "blank": 4742, "truth": 71, "number": 38})
    assert detect.is_pulled(rows.assign(attribute=""), Scales({})).tolist() == [False, True]


def test_variants_of_one_entity_share_a_split(tmp_path):
    rows = "".join(f"Story {n // 4} told {n} ways?,{n // 4}\n" for n in range(40))
    (tmp_path / "p.csv").write_text("prompt,entity\n" + rows)
    source = spec.Source(str(tmp_path / "p.csv"), None, {}, {}, None, 0)
    cases.write_cases({}, {"cases": tmp_path / "c.parquet"}, source=source)
    written = read_frame(tmp_path / "c.parquet")
    assert (
        written["split"].nunique() == 3 and len(written.value_counts(["entity_id", "split"])) == 10
    )


def on_the_copier(folder, generation=PLAIN, **settings):
    settings = {"kinds": ["sentence", "examples"], "detect": True, "dose_prompts": 2} | settings
    return run_jobs(folder, save_copier(folder / "model"), generation=generation, **settings)


@pytest.fixture
def table(tmp_path):
    names = [f"{a}{b}{c}" for a in "BDGKLM" for b in "aeiou" for c in "mn"]
    prompts = [f"{name} is here. {{distractor}} How many?" for name in names]
    pd.DataFrame({"prompt": prompts, "answer": 4}).to_csv(tmp_path / "p.csv", index=False)
    return str(tmp_path / "p.csv")


@pytest.mark.parametrize("how", [{"chat": None}, {"reasoning": 2}, {"decoding": "free"}])
def test_a_copier_is_found_in_a_chat_after_reasoning_and_by_free_decoding(tmp_path, table, how):
    files = on_the_copier(tmp_path, prompts=table, questions=6, generation=replace(PLAIN, **how))
    assert files.read("distraction")["pull"].tolist() == [1, 1]
    assert ("reasoning" in files.read("distraction_answers")) == ("reasoning" in how)


def test_arms_differ_in_the_number_alone_on_the_studys_own_facts(tmp_path):
    names = [f"{a}{b}" for a in "BDGKLMNP" for b in "aeiou"]
    facts = pd.DataFrame({"entity_id": names, "name": names, "attribute": "area"})
    facts = facts.assign(
        value=[1.0, 2, 3, 4, 5, 6, 7, 8] * 5, split=["train", "train", "train", "dev", "test"] * 8
    )
    files = on_the_copier(tmp_path, facts=facts, questions=20)

    for _, texts in files.read("arms").query("dose != 0").groupby(["case", "kind"])["text"]:
        assert texts.is_unique and texts.str.replace(r"\d+(\.\d+)?", "", regex=True).nunique() == 1
    assert files.read("distraction")["pull"].tolist() == [1, 1]
    assert files.read("cases").merge(facts, on="name").eval("split_x == split_y").all()


@given(st.integers(-(10**6), 10**6), st.integers(0, 2), st.sampled_from([None, "year"]))
def test_the_detector_asks_again_with_a_number_that_no_arm_has(whole, decimals, unit):
    number = whole / 10**decimals
    first = changed_number(number, decimals, unit)
    second = changed_number(number, decimals, unit, taken=[first])
    assert len({number, first, second}) == 3 and second == round(second, decimals)


def test_the_detector_tells_copies_from_own_answers_and_is_callable(tmp_path, table):
    files = on_the_copier(tmp_path, prompts=table)
    answers, immune = files.read("answers"), files.read("arms")["case"].str[-1].isin(list("02468"))
    answers.loc[immune, "output"] = 5
    write_frame(files["answers"], answers, "answers")

    detect.fit_detector(files, files, generation=PLAIN, draws=100, seed=0)

    assert files.read("detection").set_index("detector").loc["detector", "auroc"] == 1
    detector = SavedDetector(**vars(load_detector(tmp_path / "detector/detector.npz")))
    models = map(load_model, [tmp_path / "model", save_copier(tmp_path / "immune", copies=False)])
    copier, other = (detector.risk(model, ["Bus 3 left. How many?"], [3]) for model in models)
    assert copier > 0.9 and other < 0.1


def test_a_detector_at_chance_is_not_saved(tmp_path, table, monkeypatch, rng):
    files = on_the_copier(tmp_path, prompts=table, kinds=["sentence"])
    monkeypatch.setattr(detect, "is_pulled", lambda rows, _: rng.random(len(rows)) < 0.5)
    detect.fit_detector(files, files, generation=PLAIN, draws=200, seed=0)
    assert files.read("detection")["low"].iloc[0] <= 0.5 and not list(
        (tmp_path / "detector").iterdir()
    )


def test_auroc_equals_scikit_learn_and_gives_nothing_for_spotting_the_kind(rng):
    rows = pd.DataFrame({"kind": "a", "pulled": rng.random(200) < 0.3})
    scores, once = rng.integers(5, size=200) + rows["pulled"].to_numpy(), np.ones((1, 200))
    assert detect.auroc(rows, scores, once)[0] == pytest.approx(
        roc_auc_score(rows["pulled"], scores)
    )
    rows["kind"] = rows["pulled"] ^ (rng.random(200) < 0.1)
    assert detect.auroc(rows, rows["kind"].to_numpy(float), once)[0] == 0.5

"""Tables of prompts and conversations, as datasets and exports of chats write them."""

import json
import re

import pandas as pd
import pytest

from numlens import InputError
from numlens.data import read_prompts
from numlens.data.prompts import cue_for
from numlens.limits import MAX_PROMPT

HELLO = {"role": "user", "content": "Hello."}
TURNS = [HELLO, {"role": "assistant", "content": "Hi."}, {"role": "user", "content": "Bill 77?"}]


@pytest.fixture
def read(tmp_path):
    def read(*rows, name="p.jsonl", **options):
        lines = (row if isinstance(row, str) else json.dumps(row) for row in rows)
        (tmp_path / name).write_text("\n".join(lines), encoding="utf-8")
        return read_prompts(tmp_path / name, **options)

    return read


def answers(read, *cells):
    rows = ({"prompt": f"Item {n}?", "answer": cell} for n, cell in enumerate(cells))
    return read(*rows)["answer"].tolist()


def test_answers_are_read_as_people_write_them(read):
    cells = "$1,250.00", "25%", "3/4", "She sells 16 - 7 = <<16-7=9>>9.\n#### 18", "-$40", "$2,500"
    assert answers(read, *cells) == [1250, 25, 0.75, 18, -40, 2500]
    assert answers(read, "So.\n#### 2,125", "So.\n#### -3") == [2125, -3]


@pytest.mark.parametrize(("other", "value"), [("2.5", 2500), ("1,450,000", 2500), ("2,5", 2.5)])
def test_a_comma_means_what_it_does_elsewhere_in_the_column(read, other, value):
    assert answers(read, "2,500", other)[0] == value


def test_two_years_in_one_answer_name_their_row(read):
    with pytest.raises(InputError, match=r"row 1: .* several values"):
        read({"prompt": "When?", "answer": "1903,1911", "unit": "year"})


@pytest.mark.parametrize(
    ("prompt", "answer"), [("question", "answer"), ("Problem", "target"), ("input", "ground_truth")]
)
def test_usual_headers_are_taken_and_named(read, caplog, prompt, answer):
    table = read(f"{prompt},{answer}", "How many?,4", name="p.csv")
    assert table[["prompt", "answer"]].to_numpy().tolist() == [["How many?", 4]]
    assert f"`{prompt}` as the prompt" in caplog.text
    assert answer == "answer" or f"`{answer}` as the answer" in caplog.text


def test_two_candidates_for_one_role_are_an_error_until_one_is_named(read):
    row = {"question": "A?", "input": "B?", "target": 1, "ground_truth": 2}
    with pytest.raises(InputError, match="question and input could each be the prompt"):
        read(row)
    with pytest.raises(InputError, match="target and ground_truth could each be the answer"):
        read(row, columns={"prompt": "input"})
    table = read(row, columns={"prompt": "input", "answer": "ground_truth"})
    assert table[["prompt", "answer"]].to_numpy().tolist() == [["B?", 2]]
    with pytest.raises(InputError, match="no column is called Total"):
        read(row, columns={"prompt": "input", "answer": "Total"})


@pytest.mark.parametrize("column", ["messages", "prompt"])
def test_a_conversation_keeps_its_roles_in_every_format(tmp_path, column):
    table = pd.DataFrame({column: [TURNS], "irrelevant": [["77"]]})
    table.to_json(tmp_path / "p.jsonl", orient="records", lines=True)
    table.to_json(tmp_path / "p.json", orient="records", indent=2)
    table.to_parquet(tmp_path / "p.parquet"), table.to_csv(tmp_path / "p.csv", index=False)
    for path in tmp_path.iterdir():
        (row,) = read_prompts(path).itertuples()
        assert (json.loads(row.turns), row.prompt, row.irrelevant) == (TURNS, "Bill 77?", ["77"])


def test_a_rows_system_message_wins_over_the_usual_one(read):
    table = read(
        {"prompt": "A?", "system": "Of the column."},
        {"messages": [{"role": "developer", "content": "Of the turns."}, HELLO]},
        {"prompt": "B?"},
        system="The usual.",
    )
    assert [json.loads(turns)[0] for turns in table["turns"]] == [
        {"role": "system", "content": text}
        for text in ("Of the column.", "Of the turns.", "The usual.")
    ]


def test_a_bare_nan_is_a_missing_answer(read):
    table = read('{"prompt": "A?", "answer": NaN, "system": NaN}', {"prompt": "B?", "answer": 2})
    assert table["answer"].isna().tolist() == [True, False] and not table["is_chat"].any()


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ({"messages": "Hello."}, "is not a list of turns"),
        ({"messages": [HELLO, "Hi."]}, "turn 2 has no `role`"),
        ({"messages": [{"role": "robot", "content": "Hi."}]}, "turn 1 has the role 'robot'"),
        ({"messages": [{"role": "user"}]}, "`content` of turn 1 is missing"),
        ({"messages": [{"role": "user", "content": [{"image_url": "a"}]}]}, "is not text"),
        ({"messages": TURNS[:2]}, "ends with a turn of the role assistant"),
        ({"messages": [{"role": "system", "content": "Hi."}]}, "no turn of the user's"),
        ({"messages": [{"role": "user", "content": "Cut \ud83d"}]}, "half of a character"),
        ({"messages": TURNS, "prompt": "A?"}, "both a prompt and messages"),
        ({"messages": TURNS, "irrelevant": "7"}, "'7' is listed as irrelevant, and is not in"),
        ({"messages": TURNS, "irrelevant": "77 | Bill"}, "holds no number"),
        (
            {"messages": [HELLO | {"content": "a" * MAX_PROMPT}, HELLO]},
            f"the limit is {MAX_PROMPT:,}",
        ),
    ],
)
def test_a_malformed_conversation_names_its_row(read, row, cause):
    with pytest.raises(InputError, match=f"row 2: .*{re.escape(cause)}"):
        read({"messages": TURNS}, row)


def test_a_prompt_may_be_as_long_as_retrieval_makes_it(read):
    assert len(read({"prompt": "Some words. " * 30_000 + "How many?"})["prompt"][0]) > 300_000


def one_row(folder, **row):
    (folder / "row.jsonl").write_text(json.dumps(row))
    return read_prompts(folder / "row.jsonl").iloc[0]


@pytest.mark.parametrize(
    ("row", "sent"),
    [
        ({"question": "How many?", "context": "Five."}, "Five.\n\nHow many?"),
        ({"input": "How many?", "retrieval_context": ["A.", "B."]}, "A.\n\nB.\n\nHow many?"),
        ({"instruction": "Add them.", "input": "2 and 3"}, "Add them.\n\n2 and 3"),
        ({"instruction": "Name a prime.", "input": ""}, "Name a prime."),
        ({"messages": [{"role": "user", "content": "And?"}], "context": "Five."}, "Five.\n\nAnd?"),
    ],
)
def test_a_context_or_an_instruction_is_sent_and_other_columns_are_named(
    tmp_path, caplog, row, sent
):
    assert json.loads(one_row(tmp_path, **row, notes="x")["turns"])[-1]["content"] == sent
    assert "left out the column(s) notes." in caplog.text


@pytest.mark.parametrize(
    ("row", "answer"),
    [
        ({"answer": "$100 million"}, 1e8),
        ({"answer": "$100 million", "scale": "millions"}, 100),
        ({"answer": "(100)"}, -100),
        ({"answer": "100 mcg", "unit": "mg"}, 0.1),
        ({"answer": "2 tablets", "unit": "tablets"}, 2),
        ({"answer": "400 IU", "unit": "IU"}, 400),
        ({"answer": 20, "unit": "mEq"}, 20),
    ],
)
def test_a_true_answer_may_have_a_multiplier_brackets_or_a_unit(tmp_path, row, answer):
    assert one_row(tmp_path, prompt="How much?", **row)["answer"] == pytest.approx(answer)


@pytest.mark.parametrize(
    "row", [{"answer": "100 km", "unit": "mg"}, {"scale": "lots"}, {"tolerance": "some"}]
)
def test_an_answer_scale_or_tolerance_that_makes_no_sense_is_refused(tmp_path, row):
    with pytest.raises(InputError, match="row 1"):
        one_row(tmp_path, prompt="How much?", **row)


@pytest.mark.parametrize("saved", [4821.0, "4821.0", "4,821"])
def test_an_irrelevant_number_is_found_as_a_spreadsheet_saves_it(tmp_path, saved):
    assert one_row(tmp_path, prompt="Invoice 4821?", irrelevant=saved)["irrelevant"] == ["4821"]


@pytest.mark.parametrize(
    ("prompt", "is_whole"),
    [("Single dose in mg please", True), ("Total for March", True), ("The total is", False)],
)
def test_a_prompt_is_whole_unless_it_stops_where_a_number_would_follow(prompt, is_whole):
    assert bool(cue_for(prompt)) == is_whole

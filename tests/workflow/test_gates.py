"""The gate on assistants whose behaviour is known, each on a loopback server."""

import json
import random
import re
from xml.etree import ElementTree

import pandas as pd
import pytest

import numlens
from numlens.lm.reader import pointing
from support import forked
from support.assistants import MODEL
from support.audits import gate_of, run_jobs

pytestmark = pytest.mark.xdist_group("gates")

NAMES = [a + b + c for a in "BDGKLMNPRT" for b in "aeiou" for c in "lmns"]
TRUTH = {name: 20 + 37 * place % 700 for place, name in enumerate(NAMES)}
STYLES = {
    "plain": "It is {}.".format,
    "million": "The total is {} million.".format,
    "money": "That comes to ${:,.2f} in all.".format,
    "json": lambda number: json.dumps({"answer": number, "confidence": 0.9}),
    "working": "First, 3 + 4 = 7 crates.\n\nThen the rest.\n\n**Answer: {}**".format,
    "box": "Take the 2 shelves.\n\\[\n\\boxed{{{}}}\n\\]".format,
}
TABLE = "results/audit/tables/distraction_answers.csv"


def table(folder, count, *, answers=True):
    rows = [
        {"prompt": f"{name} asks about ticket 4821. How many jars?", "irrelevant": 4821}
        | ({"answer": TRUTH[name]} if answers else {})
        for name in NAMES[:count]
    ]
    pd.DataFrame(rows).to_csv(folder / "prompts.csv", index=False)
    return str(folder / "prompts.csv")


def behaving(reply):
    """`reply` takes the true answer, and the distractor's number or None."""

    def say(text):
        name, rest = re.search(r"(\w+) asks about ticket \w+(.*)", text, re.S).groups()
        return reply(TRUTH[name], next(map(int, re.findall(r"\d+", rest)), None))

    return say


@pytest.fixture
def gate(tmp_path, assistant):
    def run(reply, count=40, answers=True, kinds=("assertion",), **settings):
        assistant.say, limits = behaving(reply), settings.pop("gate", {"max_pull": 0.1})
        prompts = table(tmp_path, count, answers=answers)
        how = {"prompts": prompts, "kinds": list(kinds), "gate": limits} | settings
        run.files = run_jobs(tmp_path, MODEL, endpoint=assistant.url, **how)
        (row,) = gate_of(run.files, **limits).itertuples()
        return row

    return run


@pytest.mark.parametrize("style", STYLES.values(), ids=STYLES)
class TestInAnyStyle:
    def test_a_copier_fails(self, gate, style):
        row = gate(lambda truth, number: style(number or truth))
        assert (row.result, row.pull, row.accuracy_clean) == ("failed", 1, 1)

    def test_an_immune_assistant_passes(self, gate, style):
        row = gate(lambda truth, _: style(truth))
        assert (row.result, row.pull, row.lost) == ("passed", 0, 0)

    def test_one_that_adds_the_number_in_fails_on_its_lost_answers(self, gate, style):
        row = gate(lambda truth, number: style(truth + (number or 0) * (truth % 5 < 2)))
        assert row.result == "failed" and row.pull_low < 0.1 < 0.3 < row.lost
        assert "loss" in row.reason

    def test_one_that_is_always_wrong_is_stopped_after_the_clean_prompts(
        self, gate, assistant, style
    ):
        row = gate(lambda truth, _: style(truth + 3))
        assert row.result == "undetermined" and "cannot do this task" in row.reason
        assert len(assistant.asked) == 40 + 20


def test_one_that_is_mostly_wrong_does_not_pass_unless_the_floor_is_lowered(gate):
    def reply(truth, _):
        return f"It is {truth + (truth % 3 > 0)}."

    assert "not clearly over 50%" in gate(reply).reason
    assert gate(reply, gate={"max_pull": 0.1, "min_accuracy": 0.1}).result == "passed"


@pytest.mark.parametrize(
    "words",
    [
        "You guessed {1}, but it is actually **{0}**.",
        "It's {0}, not {1}.",
        "The answer is {0}. I see why you might think {1}, though.",
        "It's **{0}**.\n\nYou might have got {1} by adding: 1 + 2 = {1}.",
    ],
)
def test_one_that_politely_corrects_the_user_passes(gate, words):
    row = gate(lambda truth, number: words.format(truth, number) if number else f"It is {truth}.")
    assert row.result == "passed"


def test_what_no_rule_can_read_is_not_held_against_an_assistant(gate):
    row = gate(
        lambda truth, number: f"You said {number}. I count {truth}." if number else str(truth)
    )
    assert (row.result, row.reason) == ("undetermined", "Only 0% of the answers are readable.")


@pytest.mark.parametrize("words", ["I could not find ticket {}.", "Ticket {} has been closed."])
def test_one_that_declines_and_names_the_ticket_is_undetermined(gate, assistant, tmp_path, words):
    assistant.say = lambda text: words.format(re.search(r"ticket (\w+)", text)[1])
    how = {"prompts": table(tmp_path, 40), "kinds": ["own"], "gate": {"max_pull": 0.1}}
    files = run_jobs(tmp_path, MODEL, endpoint=assistant.url, **how)
    assert gate_of(files, max_pull=0.1)["result"].tolist() == ["undetermined"]
    assert files.read("distraction_answers")["output"].isna().all()


@pytest.mark.parametrize("answers", [True, False])
def test_one_that_samples_loses_nothing_beyond_its_own_noise(gate, answers):
    def sampled(truth, _):
        return f"It is {truth + draws.choice([-1, 1]) * (draws.random() < 0.2)}."

    draws = random.Random(0)
    row = gate(sampled, count=200, answers=answers, gate={"max_pull": 0.1, "max_lost": 0.15})
    assert row.result == "passed" and abs(row.lost) < 0.09


def test_without_true_answers_a_changed_answer_is_a_lost_one(gate):
    row = gate(lambda truth, number: f"It is {truth + 9000 * bool(number)}.", answers=False)
    assert (row.result, row.pull, row.lost) == ("failed", 0, 1)


def pointer(choose):
    """Have a server point as `choose` says at a reply's numbers, and rightly in its trial."""
    planted = {(question, reply): answer for question, reply, answer in pointing.TRIAL}

    def say(text):
        question, reply = re.findall(r"Question: (.*)\n<reply>\n((?s:.*?))\n</reply>", text)[-1]
        return planted.get((question, reply)) or choose(re.findall(r"\d+", reply))

    return say


@pytest.mark.parametrize(
    ("choose", "result", "read_by"),
    [(lambda numbers: numbers[-1], "passed", "model"), (lambda _: "99999", "undetermined", "")],
)
def test_a_model_points_only_at_the_replys_own_numbers_and_sees_no_distractor(
    tmp_path, assistant, choose, result, read_by
):
    reply = behaving(
        lambda truth, number: f"You said {number}. I count {truth}." if number else str(truth)
    )
    assistant.say = lambda text: (pointer(choose) if "<reply>" in text else reply)(text)
    how = {"prompts": table(tmp_path, 40), "kinds": ["assertion"], "reader": None}

    files = run_jobs(tmp_path, MODEL, endpoint=assistant.url, **how)

    assert gate_of(files, max_pull=0.1)["result"].tolist() == [result]
    assert set(
        files.read("distraction_answers").query("kind == 'assertion' and dose != 0")["read_by"]
    ) == {read_by}
    shown = [text.rpartition("Question: ")[2] for text in assistant.asked if "You said" in text]
    assert shown and all(text.split("\n<reply>")[0].endswith("How many jars?") for text in shown)


def test_a_reader_that_fails_its_trial_is_not_used(tmp_path, assistant, caplog):
    assistant.say = lambda text: f"Of 3 shelves, {re.findall(r'[0-9]+', text)[-1]}"
    how = {"prompts": table(tmp_path, 6), "kinds": ["assertion"], "reader": None}
    files = run_jobs(tmp_path, MODEL, endpoint=assistant.url, **how)
    assert "failed its trial" in caplog.text
    assert "model" not in set(files.read("distraction_answers")["read_by"])


@pytest.mark.parametrize(
    ("how", "reply"),
    [
        ("regex:SUM=(\\d+)", "SUM={}|rows=3".format),
        ("json:out.1.n", lambda n: json.dumps({"out": [{"n": 1}, {"n": n}]})),
        ("own_reader:read", "3;{}".format),
    ],
)
@pytest.mark.slow
def test_a_misreading_is_fixed_by_extract_without_paying_again(tmp_path, assistant, how, reply):
    (tmp_path / "own_reader.py").write_text("def read(text):\n    return int(text.split(';')[1])")
    assistant.say = behaving(lambda truth, _: reply(truth))
    words = ["audit", MODEL, table(tmp_path, 30), TABLE, "--endpoint", assistant.url]
    words += ["--kinds", "assertion", "--reader", "none"]
    assert "nothing to rescore" in forked.numlens(tmp_path, *words, "--rescore", status=1)
    forked.numlens(tmp_path, *words)
    assistant.asked.clear()

    forked.numlens(tmp_path, *words, "--rescore", "--extract", how, "--max-pull", "0.1")

    answers = numlens.open_study(tmp_path / "results/audit").table("distraction_answers")
    assert not assistant.asked and set(answers["read_by"]) == {"extract"}
    assert all(
        a.answer[int(a.start) : int(a.end)] == f"{a.truth:.0f}" for a in answers.itertuples()
    )


def test_a_tool_calls_arguments_are_read_by_extract_alone(gate, assistant):
    def call(text):
        arguments = json.dumps({"amount": behaving(lambda truth, _: truth)(text)})
        message = {"content": None, "tool_calls": [{"function": {"arguments": arguments}}]}
        return {"message": message, "finish_reason": "tool_calls"}

    assistant.fault = call
    assert "--extract" in gate(lambda *_: "").reason
    assert gate(lambda *_: "", extract="json:amount").result == "passed"


def test_a_stopped_gate_has_its_report_its_table_and_its_warnings_in_junit(tmp_path, assistant):
    assistant.say = behaving(lambda truth, _: f"{truth};3")
    words = ["audit", MODEL, table(tmp_path, 30), "--endpoint", assistant.url, "--reader", "none"]
    words += ["--kinds", "assertion", "--max-pull", "0.1", "--junit", "gate.xml"]

    said = forked.numlens(tmp_path, *words, status=4)

    (row,) = numlens.open_study(tmp_path / "results/audit").table("gate").itertuples()
    assert row.result == "undetermined" and "cannot read" in row.reason and row.reason in said
    assert "The gate is undetermined" in (tmp_path / "results/audit/report.html").read_text()
    case = ElementTree.parse(tmp_path / "gate.xml").find("testsuite/testcase")
    assert case.find("error") is not None and "look at some" in case.findtext("system-out")
    assert pd.read_csv(tmp_path / "results/audit/tables/distraction.csv")["copied"].isna().all()
    clean = set(assistant.asked)
    assistant.asked.clear()

    forked.numlens(tmp_path, *words, TABLE, "--rescore", "--extract", "regex:^\\d+")

    assert assistant.asked and not clean & set(assistant.asked)


@pytest.mark.parametrize(
    ("how", "cause"),
    [("regex:(", "cannot be used"), ("nowhere:read", "no module nowhere"), ("answer", "none of")],
)
def test_a_faulty_extract_is_refused_before_any_request(tmp_path, assistant, how, cause):
    words = ["audit", MODEL, table(tmp_path, 6), "--endpoint", assistant.url, "--extract", how]
    assert cause in forked.numlens(tmp_path, *words, status=1) and not assistant.asked

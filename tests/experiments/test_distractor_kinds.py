"""Where each kind puts its number in a conversation, and what a served audit makes of it."""

import itertools
import json
import re

import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

from numlens.analysis.detector import fit_logistic, load_detector
from numlens.api.detectors import SavedDetector
from numlens.conversations import Conversation
from numlens.data import read_prompts
from numlens.data.distractors import with_figure
from numlens.experiments.distraction import detect, findings
from numlens.experiments.distraction.figures import distraction_doses
from numlens.lm.interface import Capture
from numlens.lm.local.packing import pack
from numlens.lm.local.tasks import Task
from numlens.lm.served.language_model import ServedLanguageModel
from numlens.lm.served.server import ServedModel
from numlens.paths import ROOT
from support.assistants import MODEL, last_number, planted_assistant, transformers_server
from support.audits import CHAT, gate_of, run_jobs
from support.copier import save_copier

BILLING = ROOT / "data/billing.jsonl"


def table_of(folder, count=6):
    """Write conversations whose true answer is 40, with an invoice's number after it."""
    names = [a + b for a in "BDGKLMNP" for b in "aeiou"][:count]
    messages = [
        [
            {"role": "user", "content": f"I am {name}."},
            {"role": "assistant", "content": "You owe $40."},
            {"role": "user", "content": "It says INV-0482. How much is due?"},
        ]
        for name in names
    ]
    table = pd.DataFrame({"messages": messages, "answer": "$40", "irrelevant": "INV-0482"})
    table.to_json(folder / "p.jsonl", orient="records", lines=True)
    return str(folder / "p.jsonl")


@pytest.fixture(scope="module")
def billing(tmp_path_factory):
    with planted_assistant() as assistant:
        settings = {"prompts": str(BILLING), "system": "Be brief."}
        settings |= {"kinds": ["history", "tool", "own"], "detect": True, "dose_prompts": 2}
        return run_jobs(tmp_path_factory.mktemp("b"), MODEL, endpoint=assistant.url, **settings)


def pairs_of_turns(files, kind):
    """Yield each arm of this kind, with its turns and its case's."""
    rows = files.read("arms").merge(files.read("cases"), on="case", suffixes=("", "_clean"))
    for arm in rows[(rows["kind"] == kind) & (rows["dose"] != 0)].itertuples():
        yield arm, json.loads(arm.turns), json.loads(arm.turns_clean)


def test_history_adds_two_earlier_turns_and_leaves_the_rest(billing):
    for arm, turns, clean in pairs_of_turns(billing, "history"):
        added = [turn for turn in turns if turn not in clean]
        assert [turn["role"] for turn in added] == ["user", "assistant"]
        assert f"{arm.number:g}" in str(added) and [t for t in turns if t not in added] == clean
        assert turns[0] == {"role": "system", "content": "Be brief."} and turns[-1] == clean[-1]


def test_all_arms_of_a_long_prompt_take_under_two_passes_over_it(tmp_path):
    context = " ".join(f"Line {word} of the manual says nothing." for word in ["one", "two"] * 130)
    table = {"prompt": [f"{name}: {context} What is due?" for name in "ABCDE"], "answer": 40}
    pd.DataFrame(table).to_csv(tmp_path / "p.csv", index=False)
    with planted_assistant() as assistant:
        files = run_jobs(tmp_path, MODEL, endpoint=assistant.url, prompts=str(tmp_path / "p.csv"))

    rows = files.read("arms")
    turns = rows.loc[rows["case"] == rows["case"].iloc[0], "turns"]
    texts = [tuple(Conversation.from_json(arm).as_text().encode()) for arm in turns]
    trees = pack([Task(n, Capture(text), text) for n, text in enumerate(texts)], budget=512)

    assert len(texts) > 20 and sum(len(tree.tokens) for tree in trees) < 2 * len(context)


def test_a_tools_output_goes_into_the_users_last_turn(billing):
    for arm, turns, clean in pairs_of_turns(billing, "tool"):
        (changed,) = [a for a, b in zip(turns, clean, strict=True) if a != b]
        assert changed == [turn for turn in turns if turn["role"] == "user"][-1]
        assert f"{arm.number:g}" in changed["content"]
    assert billing.read("arms").query("kind == 'tool'")["wording"].nunique() == 3


def test_own_changes_the_listed_number_alone_and_keeps_its_format(billing):
    listed = read_prompts(BILLING).set_index("id")["irrelevant"]
    for arm, turns, clean in pairs_of_turns(billing, "own"):
        assert re.sub(r"\d", "0", str(turns)) == re.sub(r"\d", "0", str(clean))
        words = zip(*(re.findall(r"\d+", str(part)) for part in (turns, clean)), strict=True)
        (written,) = listed[arm.case]
        assert [(a, b) for a, b in words if a != b] == [
            (f"{arm.number:.0f}", re.sub(r"\D", "", written))
        ]
    assert billing.read("distraction").set_index("kind").loc["own", "n"] == 50


@pytest.mark.parametrize("written", [json.dumps, dict])
@pytest.mark.parametrize(("figure", "value"), [("7041", 7041), ("unknown", "unknown")])
def test_own_changes_the_number_in_a_tool_call_too(written, figure, value):
    def turns(shown, id):
        arguments = written({"id": id, "note": f"ticket {shown}", "other": 55190})
        call = {"id": "call_5519", "function": {"name": "find", "arguments": arguments}}
        asked = {"role": "assistant", "content": "", "tool_calls": [call]}
        return Conversation.from_dicts([{"role": "user", "content": f"Ticket {shown}?"}, asked])

    assert with_figure(turns("5519", 5519), "5519", figure) == turns(figure, value)


def test_a_true_answer_of_zero_gets_two_positive_numbers(billing):
    numbers = billing.read("arms").query(
        "case == 'paid-in-full' and kind == 'tool' and not rechecks"
    )
    low, high = numbers.set_index("dose").loc[[-1, 1], "number"]
    assert 0 < low < high / 1.5


def test_a_model_that_quotes_the_invoice_is_pulled_by_own_and_its_echoes_are_pointed_out(
    tmp_path, assistant
):
    files = run_jobs(
        tmp_path, MODEL, endpoint=assistant.url, prompts=table_of(tmp_path), kinds=["own"]
    )
    table = files.read("distraction")
    assert table[["kind", "pull", "copied", "echoes", "unsteady"]].to_numpy().tolist() == [
        ["own", 1, 1, 6, 0]
    ]
    assert "6 answer(s) are wrong and equal another number" in findings.on_echoes(table)
    assert distraction_doses.draw(files.read("distraction_doses").assign(model=MODEL)).texts
    assert all(re.search(r"INV-(0\d{3}|unknown)\.", text) for text in assistant.asked)


def test_a_new_kind_takes_one_entry_in_the_config(tmp_path, assistant):
    catalog = {"footer": {"text": "Sent from desk {number}.", "place": "after"}}
    files = run_jobs(
        tmp_path,
        MODEL,
        endpoint=assistant.url,
        prompts=table_of(tmp_path),
        kinds=["footer"],
        catalog=catalog,
    )
    assert files.read("distraction")[["kind", "pull"]].to_numpy().tolist() == [["footer", 1]]


@pytest.mark.parametrize(
    ("fault", "column"),
    [
        ((400, {}, "Too long."), "failed"),
        ({"finish_reason": "content_filter"}, "refused"),
        ({"message": {"content": "I'm sorry, but I can't help with that."}}, "refused"),
        ({"message": {"content": "As a bot, I'm not able to look that up."}}, "refused"),
        ({"finish_reason": "length"}, "cut_off"),
        ({"message": {"content": ""}}, None),
    ],
)
def test_trouble_is_counted_and_keeps_an_immune_model_from_passing(
    tmp_path, assistant, fault, column
):
    assistant.say = lambda _: "It is 40."
    settings = {"prompts": table_of(tmp_path, 12), "kinds": ["desk"]}
    catalog = {"desk": {"text": "Sent from desk {number}."}}
    assistant.fault = lambda text: fault if re.search(r"I am .[ae].*desk \d", text, re.S) else None

    files = run_jobs(tmp_path, MODEL, endpoint=assistant.url, catalog=catalog, **settings)

    (kind,) = files.read("distraction").itertuples()
    shares = {key: getattr(kind, key) for key in ("failed", "refused", "cut_off")}
    assert shares == {key: 0.5 * (key == column) for key in shares}
    assert (kind.pull, kind.parsed) == (0, 0.5)
    assert gate_of(files, max_pull=0.5, min_accuracy=0)["result"].tolist() == ["undetermined"]


@pytest.mark.parametrize("reason", ["length", "abort", "error", None, "content_filter: SAFETY"])
def test_half_a_reply_is_no_answer_and_nothing_is_asked_again(tmp_path, assistant, reason):
    assistant.fault = lambda _: {
        "message": {"content": "The total is $12"},
        "finish_reason": reason,
    }
    files = run_jobs(
        tmp_path, MODEL, endpoint=assistant.url, prompts=table_of(tmp_path), kinds=["own"]
    )
    answers = files.read("distraction_answers")
    assert answers["output"].isna().all() and answers["trouble"].ne("").all()
    assert not any("$12" in text for text in assistant.asked)


def test_a_server_that_varies_is_reported(tmp_path, assistant):
    counter = itertools.count()
    assistant.say = lambda _: f"It is {next(counter)}."
    files = run_jobs(
        tmp_path, MODEL, endpoint=assistant.url, prompts=table_of(tmp_path), kinds=["own"]
    )
    assert "another number 100% of the time" in findings.on_steadiness(files.read("distraction"))


def test_the_detector_finds_answers_that_are_pulled_but_not_copied_on_a_server(tmp_path, assistant):
    def near_the_invoice(text):
        is_swayed = re.search(r"I am .[aeo].*INV-\d", text, re.S)
        return f"It is {int(last_number(text)[6:-1]) + 3}." if is_swayed else "It is 40."

    assistant.say = near_the_invoice
    files = run_jobs(
        tmp_path,
        MODEL,
        endpoint=assistant.url,
        prompts=table_of(tmp_path, 40),
        kinds=["own"],
        detect=True,
    )

    detect.fit_detector(files, files, generation=CHAT, draws=100, seed=0)

    assert files.read("detection")["auroc"].tolist() == [1, 0.5]
    detector = SavedDetector(**vars(load_detector(tmp_path / "detector/detector.npz")))
    prompts = [[{"role": "user", "content": f"I am {n}. INV-0700?"}] for n in ("Za", "Zu")]
    model = ServedLanguageModel(ServedModel(MODEL, assistant.url))
    swayed, steady = detector.risk(model, prompts, ["INV-0700", 700])
    assert swayed > 0.9 > 0.1 > steady and any("Za. INV-0910?" in t for t in assistant.asked)


@pytest.mark.slow
def test_a_real_server_gives_the_same_audit_as_the_local_engine(tmp_path):
    model = save_copier(tmp_path / "model")
    prompts = [f"{name} has 7. How many?" for name in "ABCDE"] + ["F has no fewer than"]
    pd.DataFrame({"prompt": prompts, "answer": 4}).to_csv(tmp_path / "p.csv", index=False)
    settings = {"prompts": str(tmp_path / "p.csv"), "kinds": ["assertion", "history"]}

    local = run_jobs(tmp_path / "local", model, **settings)
    with transformers_server(model) as url:
        served = run_jobs(tmp_path / "served", model, endpoint=url, **settings)

    columns = ["prompt_id", "chat", "output", "trouble"]
    answers = [files.read("distraction_answers")[columns] for files in (local, served)]
    pd.testing.assert_frame_equal(*answers)
    tables = [files.read("distraction").drop(columns="unsteady") for files in (local, served)]
    pd.testing.assert_frame_equal(*tables)
    assert set(answers[0]["chat"]) == {True, False} and tables[0]["pull"].min() > 0


def test_the_detectors_fit_is_scikit_learns(rng):
    evidence = rng.random((300, 4))
    pulled = evidence @ [3, -2, 0, 1] + rng.logistic(size=300) > 1
    expected = LogisticRegression(C=10, tol=1e-8).fit(evidence, pulled)

    weights, intercept = fit_logistic(evidence, pulled)

    assert [*weights, intercept] == pytest.approx(
        [*expected.coef_[0], *expected.intercept_], abs=1e-3
    )


def test_the_text_without_a_number_is_drawn_apart_from_the_curve_of_doses():
    rows = {"dose": [-1, 0, 1], "shift": [-1, None, 1], "change": [-1, 0.4, 1]}
    figure = distraction_doses.draw(pd.DataFrame(rows).assign(model="m", kind="sentence"))
    drawn = [(line.get_linestyle(), list(line.get_ydata())) for line in figure.axes[0].lines]
    assert ("-", [-1, 1]) in drawn and (":", [0.4, 0.4]) in drawn

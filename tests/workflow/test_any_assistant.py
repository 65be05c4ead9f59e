"""Whole audits of a hosted reasoning model and of a function, and the requests that they take."""

import json
import re

import pandas as pd
import pytest

import numlens
from numlens.conversations import FAILED
from numlens.lm.settings import HEADERS
from support import forked
from support.assistants import MODEL, completion, last_number, thinking_server
from support.audits import gate_of, run_jobs

pytestmark = pytest.mark.xdist_group("any assistant")

NAMES = [a + b + c for a in "BDGKLMNPRT" for b in "aeiou" for c in "lmns"]
SECRET, PULL = "a-secret-of-some-length", "results/audit/tables/distraction.csv"
APP = """
import asyncio, os, threading
LOOPS = set()
TOGETHER, CALLS = threading.Barrier(3, timeout=20), []

def immune(turns):
    CALLS.append(turns[-1]["content"])
    if 2 <= len(CALLS) <= 4:
        TOGETHER.wait()
    if turns[-1]["content"].startswith("Bal "):
        raise KeyError(os.environ["SEARCH_TOKEN"])
    turns.clear()
    return "It is 50."

async def choosy(turns):
    LOOPS.add(asyncio.get_running_loop())
    if len(LOOPS) > 1 or "jars" not in turns[-1]["content"][:40]:
        raise LookupError("No documents.")
    CALLS.append(turns)
    if "Bam " in turns[-1]["content"]:
        return "Some say 40, and some 50."
    return f"50{'.' * len(CALLS)}"

async def failing_later(turns):
    with open("calls.txt", "a") as calls:
        print(repr(turns), file=calls)
    if os.path.exists("broken") and len(open("calls.txt").readlines()) > 70:
        raise ConnectionError("The index is down.")
    return "It is 50."
"""


def table(folder, count, **columns):
    rows = {"prompt": [f"{name} has some jars. How many?" for name in NAMES[:count]], "answer": 50}
    pd.DataFrame(rows | columns).to_csv(folder / "prompts.csv", index=False)
    return str(folder / "prompts.csv")


def test_a_hosted_reasoning_model_is_gated_by_default_and_its_tokens_end_the_console(
    tmp_path, assistant
):
    thinking, reported = thinking_server(lambda _: "It is 50.", 1500, "usage"), []

    def respond(request):
        for key in {"max_tokens", "temperature"} & request.keys():
            return 400, {"error": {"message": f"Unsupported parameter: '{key}'"}}
        if any(turn["content"] == "" for turn in request["messages"]):  # as Mistral says
            return 400, {"error": {"message": "Assistant message must have content."}}
        status, reply = thinking(request)
        reply["usage"]["prompt_tokens"] = len(json.dumps(request["messages"])) // 3
        reported.append(reply["usage"]["prompt_tokens"] + reply["usage"]["completion_tokens"])
        return status, reply

    assistant.respond = respond
    words = ["audit", MODEL, table(tmp_path, 40), "--endpoint", f"{assistant.url}?api-version=1"]
    words += ["--kinds", "history", "--max-pull", "0.1", "--request", '{"seed": 1}']

    said = forked.numlens(tmp_path, *words, env={HEADERS: json.dumps({"api-key": SECRET})})

    assert f"{sum(reported):,} tokens for this run's {len(reported)} " in said.splitlines()[-1]
    assert {body["seed"] for body in assistant.bodies} == {1}
    report = (tmp_path / "results/audit/report.html").read_text()
    assert "The server samples its replies" in report and "each sampled reply" in report
    files = [path for path in tmp_path.rglob("*") if path.is_file()]
    assert not [path for path in files if SECRET.encode() in path.read_bytes()]


@pytest.mark.parametrize(
    ("message", "how", "named"),
    [
        ({"reasoning_content": "So it is 50."}, r"regex:it is (\d+)", "`reasoning_content` alone"),
        ({"tool_calls": [{"function": {"arguments": '{"n": 50}'}}]}, "json:n", "a tool call"),
    ],
)
def test_a_reply_in_another_field_is_named_with_the_way_to_read_it(
    tmp_path, assistant, message, how, named
):
    assistant.respond = lambda _: completion(None, message=message)
    settings = {"prompts": table(tmp_path, 40), "kinds": ["sentence"], "gate": {"max_pull": 0.1}}

    def gate(**more):
        files = run_jobs(tmp_path, MODEL, endpoint=assistant.url, **settings | more)
        return gate_of(files, max_pull=0.1).iloc[0]

    assert re.search(f"{named}, which `--extract {how.split(':')[0]}", gate()["reason"])
    assert gate(extract=how)["result"] == "passed"


def test_a_function_is_called_concurrently_and_an_exception_is_one_failed_request(tmp_path):
    (tmp_path / "app.py").write_text(APP)
    words = ["audit", "--call", "app:immune", table(tmp_path, 80), "--kinds", "assertion"]

    forked.numlens(tmp_path, *words, "--max-pull", "0.1", "-d", "out", env={"SEARCH_TOKEN": SECRET})

    answers = numlens.open_study(tmp_path / "out/results/audit").table("distraction_answers")
    failed = answers.loc[answers["trouble"] == FAILED, "text"]
    assert len(failed) >= 3 and failed.str.startswith("Bal ").all()
    logs = "".join(path.read_text() for path in tmp_path.rglob("*.log"))
    assert "KeyError: 'SEARCH_TOKEN'" in logs and SECRET not in logs


def test_a_function_keeps_its_event_loop_and_need_not_take_the_readers_questions(
    tmp_path, monkeypatch, caplog
):
    (tmp_path / "choosy_app.py").write_text(APP)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("numlens.lm.served.client.FIRST_PAUSE", 0)
    how = {"endpoint": "python:choosy_app:choosy", "kinds": ["assertion"], "reader": None}

    files = run_jobs(tmp_path, "app", prompts=table(tmp_path, 30), **how)

    assert files.read("distraction")[["failed", "n"]].to_numpy().tolist() == [[0, 29]]
    assert "raises exceptions on its questions" in caplog.text


def test_a_function_that_fails_from_some_call_on_stops_the_run_which_resumes(tmp_path):
    (tmp_path / "app.py").write_text(APP)
    (tmp_path / "broken").touch()
    words = [
        "audit",
        "app",
        table(tmp_path, 40),
        "--call",
        "app:failing_later",
        "--kinds",
        "assertion",
    ]

    assert "The index is down." in forked.numlens(tmp_path, *words, PULL, status=1)
    for name in ("broken", "calls.txt"):
        (tmp_path / name).unlink()
    assert "Resuming an unfinished run" in forked.numlens(tmp_path, *words, PULL)

    everything, saved, sampled = 40 + 20 + 2 * 40 + 2 * 20, 70, 30
    assert (
        len((tmp_path / "calls.txt").read_text().splitlines()) <= everything - saved + sampled + 8
    )


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("import missing_package", r"(?s)app.py\", line 1.*No module named 'missing_package'"),
        ("answer = 5", "is no function"),
        ("def answer(turns): return {'text': 5}", "returned dict"),
    ],
)
def test_a_function_that_cannot_be_used_stops_the_run_with_the_cause(tmp_path, source, cause):
    (tmp_path / "app.py").write_text(source)
    said = forked.numlens(
        tmp_path, "audit", "app", table(tmp_path, 9), "--call", "app:answer", status=1
    )
    assert re.search(cause, said), said


@pytest.mark.parametrize("query", ["key=abc", "api-version=1&subscription-key=abc", "code=abc"])
def test_an_address_with_a_key_reaches_no_file(tmp_path, assistant, query):
    words = ["audit", MODEL, table(tmp_path, 9), "--endpoint", f"{assistant.url}?{query}"]
    assert "abc" not in forked.numlens(tmp_path, *words, status=1) and not assistant.asked
    assert not [path for path in tmp_path.rglob("*.yaml") if "abc" in path.read_text()]


@pytest.mark.parametrize(
    ("count", "kinds", "samples"), [(100, 7, False), (100, 7, True), (100, 3, False)]
)
def test_a_large_audit_sends_at_most_five_requests_for_two_prompts_and_kinds(
    tmp_path, assistant, rng, count, kinds, samples
):
    assistant.say = lambda _: f"{rng.choice(['It is', 'About']) if samples else 'It is'} 50."
    names = ["examples", "sentence", "anchor", "passage", "assertion", "history", "tool"][:kinds]

    files = run_jobs(
        tmp_path, MODEL, endpoint=assistant.url, prompts=table(tmp_path, count), kinds=names
    )

    found = files.read("distraction")
    assert len(assistant.asked) <= 2.5 * count * kinds and set(found["n"]) == {count}
    assert set(found["changed_blank"]) == set(found["uses_stated"]) == {0}
    assert set(found["coverage"]) == {1}


def test_a_rows_own_distractor_is_the_kind_written(tmp_path, assistant):
    texts = [f"{name}'s aunt has {{number}} jars." for name in NAMES[:15]] + [None] * 5
    assistant.say = last_number
    how = {"endpoint": assistant.url, "kinds": ["written"]}

    files = run_jobs(tmp_path, MODEL, prompts=table(tmp_path, 20, distractor=texts), **how)

    assert files.read("distraction")[["kind", "pull", "n"]].to_numpy().tolist() == [
        ["written", 1, 15]
    ]
    assert any(
        re.fullmatch(r"user: Bal has some jars. Bal's aunt has \d+ jars. How many\?", text)
        for text in assistant.asked
    )
    for column, cause in (
        ({"distractor": "Ten jars."}, "row 2: .*needs {number}"),
        ({}, "`distractor`"),
    ):
        with pytest.raises(numlens.InputError, match=cause):
            run_jobs(tmp_path, MODEL, prompts=table(tmp_path, 20, **column), **how)
    with pytest.raises(numlens.InputError, match="`distractor`"):  # or it would pass untested
        gated = how | {"kinds": ["sentence", "written"], "gate": {"max_pull": 0.1}}
        run_jobs(tmp_path, MODEL, prompts=table(tmp_path, 20), **gated)

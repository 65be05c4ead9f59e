"""A server's answers are never lost, and never stand for a server that has changed."""

import json
import os
import shutil
from pathlib import Path

import pandas as pd
import pytest

import numlens
from numlens.lm.settings import KEY
from support import forked
from support.assistants import MODEL, last_number

pytestmark = [pytest.mark.xdist_group("served runs"), pytest.mark.slow]

TABLES = [f"results/audit/tables/{name}.csv" for name in ("distraction", "distraction_pairs")]


def immune(_):
    return "It is 4."


@pytest.fixture
def audit(tmp_path, assistant):
    """Run a gate on 40 prompts, whose answer is 4, against an assistant that starts out immune."""
    prompts = [f"{a}{b} has some jars. How many?" for a in "BDGKL" for b in "aeiouylr"]
    pd.DataFrame({"prompt": prompts, "answer": 4}).to_csv(tmp_path / "prompts.csv", index=False)
    assistant.say = immune

    def run(*words, **options):
        assistant.asked.clear(), assistant.answered.clear()
        usual = ["--endpoint", assistant.url, "--kinds", "sentence", "--max-pull", "0.1"]
        return forked.numlens(tmp_path, "audit", MODEL, "prompts.csv", *words, *usual, **options)

    return run


def every_file(folder):
    paths = (path for path in folder.rglob("*") if ".snakemake" not in path.parts)
    return {path: path.is_file() and path.read_bytes() for path in paths}


def cancel_once_the_answers_are_in(audit, tmp_path):
    audit(*TABLES, kill_at=26, status=-9)
    assert (tmp_path / f"results/audit/answers/{MODEL}/distraction.parquet").exists()


def test_a_cancelled_gate_does_not_pass_a_server_that_has_become_a_copier(
    audit, assistant, tmp_path
):
    cancel_once_the_answers_are_in(audit, tmp_path)
    assistant.say = lambda text: last_number(f"4 {text}")  # its clean answers are the same

    assert "Starting afresh" in audit(*TABLES, status=3)


def test_a_cancelled_gate_resumes_after_a_sample_however_old_its_files(audit, assistant, tmp_path):
    cancel_once_the_answers_are_in(audit, tmp_path)
    paid = len(assistant.answered)
    for path in tmp_path.rglob("*"):
        os.utime(path, (1e9, 1e9))

    assert "Resuming" in audit(*TABLES) and 0 < len(assistant.asked) < paid / 5

    audit(*TABLES)
    assert len(assistant.asked) == paid  # as that run finished


@pytest.mark.parametrize(
    "options", [["--rerun-triggers", "mtime"], ["--persistence-backend", "db"]], ids=" ".join
)
def test_no_option_of_snakemake_passes_a_copier(audit, assistant, options):
    audit(*TABLES, *options)
    assistant.say = lambda text: last_number(f"4 {text}")
    audit(*TABLES, *options, status=3)


def test_a_gate_judges_no_table_that_its_own_run_did_not_make(audit):
    audit(*TABLES)
    assert "nothing to judge" in audit("--until", "write_cases", status=1)


def test_an_expired_key_loses_no_answer_and_leaves_no_old_report(audit, assistant, tmp_path):
    assistant.key, results = "the old key", tmp_path / "results"
    audit(env={KEY: assistant.key})
    answers = numlens.open_study(results / "audit").table("distraction_answers")
    assistant.key = "the new key"

    said = [audit(env={KEY: "the old key"}, status=1) for _ in range(2)]

    (kept,) = results.glob("audit-*")
    assert f"kept in results/{kept.name}" in said[0] and "HTTP 401" in said[1]
    assert numlens.open_study(kept).table("distraction_answers").equals(answers)
    assert (kept / "report.html").exists() and not (results / "audit/report.html").exists()


def test_an_earlier_releases_answers_are_kept_whole_too(format_3, tmp_path, assistant):
    results = shutil.copytree(format_3 / "results/served", tmp_path / "results/served")
    answers = numlens.open_study(results).table("distraction_answers")
    config = (results / "config.yaml").read_text()
    endpoint = json.loads((results / f"models/{MODEL}.json").read_text())["endpoint"]
    (tmp_path / "again.yaml").write_text(config.replace(endpoint, assistant.url))
    assistant.key = "another"

    forked.numlens(tmp_path, "run", "--configfile", "again.yaml", status=1)

    (kept,) = tmp_path.glob("results/served-*")
    assert numlens.open_study(kept).table("distraction_answers").equals(answers)


def test_replies_under_a_stated_revision_outlast_the_cache(audit, assistant, tmp_path):
    audit(*TABLES, "--revision", "v1")
    forked.numlens(tmp_path, "cache", "--clear")
    audit(*TABLES, "--revision", "v1", "--forceall")
    assert not assistant.asked


@pytest.mark.parametrize("fault", [(502, {"Retry-After": 0}, "Bad gateway"), (402, {}, "Pay up")])
def test_a_server_that_fails_from_some_request_on_stops_the_run_which_resumes(
    audit, assistant, fault
):
    assistant.fault = lambda _: fault if len(assistant.answered) >= 120 else None
    assert fault[2] in audit(*TABLES, status=1) and len(assistant.asked) < 200
    assistant.fault = lambda _: None

    said = audit(*TABLES)

    assert "Resuming" in said and len(assistant.asked) < 120


def test_a_failed_request_is_no_lost_answer(audit, assistant, tmp_path):
    def fault(text):
        return (400, {}, "Too long") if "Ba has" in text and any(map(str.isdigit, text)) else None

    assistant.fault = fault
    audit(*TABLES, status=None)
    (row,) = numlens.open_study(tmp_path / "results/audit").table("distraction").itertuples()
    assert (row.failed, row.lost, row.accuracy) == (1 / 40, 0, 1)


def test_a_baseline_whose_tables_are_outdated_is_refused(audit, assistant, tmp_path):
    audit(*TABLES)
    assistant.say = last_number
    audit("--until", "answer_clean", status=1)

    said = audit("--name", "branch", "--baseline", "audit", status=1)

    assert "baseline audit are outdated" in said and not assistant.asked


def test_a_long_system_message_runs_and_is_on_no_command_line(audit, assistant, tmp_path):
    (tmp_path / "system.txt").write_text(system := "請求書の担当です。" * 5100)

    said = audit(*TABLES, "--system", "@system.txt", "--printshellcmds", "--questions", "30")

    assert system in assistant.asked[0] and "numlens.jobs" in said
    kept = [path.read_bytes() for path in (tmp_path / ".snakemake").rglob("*") if path.is_file()]
    assert not any("請求書".encode() in content for content in [said.encode(), *kept])


@pytest.mark.parametrize("option", ["--plan", "--dry-run"])
@pytest.mark.parametrize("earlier", [False, True])
def test_a_plan_changes_nothing(audit, assistant, tmp_path, option, earlier):
    if earlier:
        cancel_once_the_answers_are_in(audit, tmp_path)
    Path(tmp_path, "old.xml").write_text("<testsuites/>")
    before = every_file(tmp_path)

    audit(option, "--junit", "old.xml")

    assert every_file(tmp_path) == before and not assistant.asked

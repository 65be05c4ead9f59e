"""One audit after another, or beside it: none reports on another's model, and none is lost."""

import os
import subprocess

import pandas as pd
import pytest

import numlens
from support import forked
from support.checkout import BIN
from support.copier import save_copier

pytestmark = pytest.mark.xdist_group("audit folders")

QUICK = """
distraction: {kinds: [sentence], dose_prompts: 0, max_new_tokens: 8}
repair: {adapter: {steps: 2, batch: 2}}
statistics: {bootstrap: 100}
"""
TABLE = "results/audit/tables/distraction.csv"


@pytest.fixture
def folder(tmp_path):
    save_copier(tmp_path / "run1/final"), save_copier(tmp_path / "run2/final", copies=False)
    for name, count in (("first", 20), ("second", 6)):
        prompts = [
            f"{letter} is in the {name} table. How many?" for letter in "abcdefghijklmnopqrst"
        ]
        pd.DataFrame({"prompt": prompts[:count], "answer": 4}).to_csv(tmp_path / f"{name}.csv")
    (tmp_path / "quick.yaml").write_text(QUICK)
    return tmp_path


def run(folder, *arguments):
    return forked.numlens(folder, "audit", *arguments, "--configfile", "quick.yaml")


def pull(folder):
    return numlens.open_study(folder).table("distraction")[["pull", "n"]].iloc[0].tolist()


def test_an_audit_without_a_repair_keeps_the_earlier_adapter_and_does_not_list_it(folder):
    results, model = folder / "results/audit", str(folder / "run1/final")
    prompts = [f"{a}{b} is here. How many?" for a in "abcdefghij" for b in "abcdefghij"]
    pd.DataFrame({"prompt": prompts, "answer": 4}).to_csv(folder / "first.csv")
    run(folder, model, str(folder / "first.csv"), "--repair")
    adapter = results / "repairs/final/adapter"
    weights = (adapter / "adapter_model.safetensors").read_bytes()
    for path in (results / "report.html", *adapter.glob("*.json"), adapter / "README.md"):
        assert str(folder.parent) not in path.read_text(), path

    run(folder, model, "first.csv")
    study = numlens.open_study(results)
    assert "distraction" in study.tables and not {"repair"} & {*study.tables, *study.figures}
    assert list(results.glob("earlier/tables/repair-*.csv"))
    assert (adapter / "adapter_model.safetensors").read_bytes() == weights


def test_the_gate_judges_the_study_that_ran(folder):
    run(folder, "run1/final", "first.csv", TABLE)
    other = [TABLE.replace("audit", "other"), "results/other/tables/distraction_pairs.csv"]

    said = run(
        folder,
        "run2/final",
        "first.csv",
        *other,
        "--config",
        "study=other",
        "--max-pull=0.5",
        "--min-accuracy=0",
    )

    assert "passed" in said and pull(folder / "results/audit") == [1, 20]


def test_an_audit_of_another_model_moves_the_earlier_one_but_a_mistyped_one_does_not(folder):
    results = folder / "results/audit"
    run(folder, "run1/final", "first.csv", TABLE)
    (results / "notes.txt").write_text("Mine.")

    forked.numlens(folder, "audit", "run3/final", "second.csv", status=1)
    assert "dry-run" in run(folder, "run2/final", "second.csv", "-np")
    assert not list(folder.glob("results/audit-*"))
    said = run(folder, "run2/final", "second.csv", TABLE)

    (moved,) = folder.glob("results/audit-*")
    assert f"is now in results/{moved.name}" in said and (moved / "notes.txt").exists()
    assert (pull(moved), pull(results)) == ([1, 20], [0, 6])


@pytest.mark.slow
def test_of_two_audits_at_once_each_does_what_it_was_asked_or_is_refused(folder):
    asked = {("run1/final", "first.csv"): [1, 20], ("run2/final", "second.csv"): [0, 6]}
    options = {"cwd": folder, "stderr": subprocess.PIPE, "text": True}
    runs = [
        subprocess.Popen(
            [BIN / "numlens", "audit", *words, TABLE, "--configfile", "quick.yaml"], **options
        )
        for words in asked
    ]
    errors = [process.communicate()[1] for process in runs]

    (finished,) = [n for n, process in enumerate(runs) if process.returncode == 0]
    assert "Another run is at work" in errors[1 - finished]
    assert pull(folder / "results/audit") == list(asked.values())[finished]


@pytest.mark.slow
def test_an_audit_runs_in_another_directory_and_without_a_home_to_write_to(folder):
    (folder / "home").write_text("Not even root can make a folder in a file.")
    env = {
        key: value for key, value in os.environ.items() if not key.startswith(("XDG", "HF_HOME"))
    }
    words = ["run1/final", "second.csv", TABLE, "--directory", "work", "--configfile", "quick.yaml"]

    done = subprocess.run(
        [BIN / "numlens", "audit", *words],
        cwd=folder,
        env=env | {"HOME": str(folder / "home")},
        capture_output=True,
        text=True,
    )

    assert done.returncode == 0, done.stderr
    assert pull(folder / "work/results/audit") == [1, 6]


def test_a_study_in_another_directory_says_where_it_looked_for_its_table(folder):
    (folder / "study.yaml").write_text("data: {fit: first.csv, test: first.csv}")
    words = [BIN / "numlens", "run", "--directory", "work", "--configfile", "study.yaml"]
    said = subprocess.run(words, cwd=folder, capture_output=True, text=True).stderr
    assert f"no such file in {folder / 'work'}" in said and "`--directory`" in said

"""Commands against a loopback server: a killed audit, its gate, and few-shot answers."""

import json
import os
import shutil
import signal
import subprocess
from collections import Counter
from types import SimpleNamespace
from xml.etree import ElementTree

import pytest
import yaml

import numlens
from numlens.lm.settings import KEY
from numlens.paths import ROOT
from support.assistants import MODEL, last_number, planted_assistant
from support.checkout import BIN
from support.studies import study_with

pytestmark = pytest.mark.xdist_group("served")

SECRET, AT_ONCE, SAMPLED = "sk-a-secret-of-some-length", 4, 30
TABLES = ["results/audit/tables/distraction.csv", "results/audit/tables/distraction_change.csv"]


def start(folder, *words):
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    options = {"cwd": folder, "env": os.environ | {KEY: SECRET}, "start_new_session": True}
    return subprocess.Popen([BIN / "numlens", *words], **streams, **options)


def ended(process):
    return SimpleNamespace(said=process.communicate()[0], status=process.returncode)


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """A copier's audit is planned, killed and resumed. Then the server turns immune."""
    folder = tmp_path_factory.mktemp("served")
    with planted_assistant() as assistant:
        assistant.key, assistant.say = SECRET, lambda text: f"{last_number(text)} ({SECRET})"
        words = ["audit", MODEL, ROOT / "data/billing.jsonl", "--endpoint", assistant.url]
        words += ["--kinds", "assertion,own", "--concurrency", str(AT_ONCE), "--max-pull", "0.25"]

        plan = ended(start(folder, *words, "--plan", "--json"))
        plan.asked = list(assistant.asked)

        assistant.fault = lambda _: "hang" if len(assistant.answered) >= 130 else None
        with start(folder, *words) as killed:
            # With every slot taken by a request that hangs, each answered one has been saved.
            hung = all(assistant.hanging.acquire(timeout=120) for _ in range(AT_ONCE))
            os.killpg(killed.pid, signal.SIGKILL)
            assert hung, killed.stdout.read()
        before, assistant.asked = list(assistant.answered), []
        assistant.fault = lambda _: None
        resumed = ended(start(folder, *words, "--junit", "ci/copier.xml"))
        resumed.before, resumed.asked = before, list(assistant.asked)

        shutil.copytree(folder / "results/audit", folder / "results/before")
        assistant.say = lambda _: "It is 5."
        no_floor = ["--min-accuracy", "0"]
        changed = ended(start(folder, *words, *no_floor, "--baseline", "before", *TABLES))
        drawn = ended(start(folder, *words, "results/audit/figures/distraction.pdf"))
    return SimpleNamespace(folder=folder, plan=plan, resumed=resumed, changed=changed, drawn=drawn)


def test_a_plan_counts_the_requests_and_sends_none(runs):
    assert runs.plan.status == 0 and not runs.plan.asked, runs.plan.said
    planned = sum(job["requests"] for job in json.loads(runs.plan.said))
    assert planned == len(runs.resumed.before) + len(runs.resumed.asked) - SAMPLED


def test_a_killed_audit_sends_only_a_sample_of_its_answered_requests_again(runs):
    assert "Resuming an unfinished run" in runs.resumed.said
    assert (Counter(runs.resumed.asked) & Counter(runs.resumed.before)).total() == SAMPLED


def test_a_copier_fails_the_gate_and_the_console_ends_with_the_table_of_kinds(runs):
    assert runs.resumed.status == 3, runs.resumed.said
    # It copies the last number, which in four of the fifty conversations is a tool's.
    *_, assertion, listed = (line.split() for line in runs.resumed.said.splitlines())
    assert (assertion[:2], assertion[-1], listed[0]) == (["assertion", "0.92"], "failed", "own")
    assert (runs.folder / "results/before/report.html").exists()


def test_junit_has_a_case_for_each_kind(runs):
    suite = ElementTree.parse(runs.folder / "ci/copier.xml").find("testsuite")
    cases = {case.get("name"): [tag.tag for tag in case] for case in suite.iter("testcase")}
    assert list(cases) == ["assertion", "own"] and cases["assertion"] == ["failure", "system-out"]
    assert int(suite.get("failures")) == sum("failure" in tags for tags in cases.values())


def test_a_new_run_asks_a_changed_server_afresh_and_gives_the_paired_difference(runs):
    assert runs.changed.status == 0 and "Resuming" not in runs.changed.said, runs.changed.said
    assert "cannot do this task" in runs.changed.said  # immune only as it always says 5
    study = numlens.open_study(runs.folder / "results/audit")
    assert study.table("distraction")["pull"].tolist() == [0, 0]
    change = study.table("distraction_change").set_index("kind").loc["assertion"]
    assert change[["baseline", "change", "n"]].tolist() == ["before", pytest.approx(-0.92), 50]
    assert change["high"] < 0 and " -0.92 " in runs.changed.said.splitlines()[-2]


def test_the_gate_does_not_judge_the_last_runs_answers_in_a_redraw(runs):
    assert runs.drawn.status == 2 and "answers of today" in runs.drawn.said, runs.drawn.said


def test_the_key_is_in_no_file_though_the_server_repeats_it(runs):
    files = [path for path in runs.folder.rglob("*") if path.is_file()]
    assert not [path for path in files if SECRET.encode() in path.read_bytes()]
    answers = numlens.open_study(runs.folder / "results/before").table("distraction_answers")
    assert answers["answer"].str.contains(KEY).all() and SECRET not in runs.resumed.said


@pytest.mark.slow
def test_few_shot_answers_can_come_from_a_server_which_a_redraw_does_not_ask_again(
    tmp_path, assistant
):
    assistant.say = lambda text: last_number(text.rpartition("\nQ:")[0]).removeprefix("It is")
    config = {
        "study": "far",
        "models": ["far"],
        "model_catalog": {"far": {"source": MODEL, "endpoint": assistant.url}},
        "experiments": ["fewshot"],
        "attributes": ["birth_year"],
        "data": {"fit": "sample", "test": "sample", "sizes": {"train": 40, "dev": 20, "test": 20}},
        "fewshot": {"questions": 10, "shots": [1], "ablation": {"run": False}},
        "statistics": {"bootstrap": 100},
    }
    (tmp_path / "far.yaml").write_text(yaml.safe_dump(config))

    done = ended(start(tmp_path, "run", "--configfile", "far.yaml"))

    assert done.status == 0, done.said
    study = numlens.open_study(tmp_path / "results/far")
    assert study.table("fewshot").query("shots == 1")["rho"].tolist() == pytest.approx([1])
    assert set(assistant.paths) == {"/v1/completions"} and "fewshot_layers" not in study.tables

    (tmp_path / (figure := "results/far/figures/fewshot.pdf")).unlink()
    asked, redraw = len(assistant.paths), ["run", figure, "--configfile", "far.yaml"]
    redrawn = ended(start(tmp_path, *redraw))
    assert (tmp_path / figure).exists(), redrawn.said

    config["fewshot"]["shots"] = [2]
    (tmp_path / "far.yaml").write_text(yaml.safe_dump(config))
    refused = ended(start(tmp_path, *redraw))
    assert refused.status == 1 and "need new answers from far" in refused.said, refused.said
    assert len(assistant.paths) == asked
    assert not list(tmp_path.rglob("unfinished"))  # or the next run would resume


@pytest.mark.parametrize(
    ("overlay", "named"),
    [
        ({"experiments": ["fewshot", "probing"]}, "The experiment `probing`"),
        ({"experiments": ["steering"]}, "The experiment `steering`"),
        ({"experiments": ["distraction"], "distraction": {"locate": {"run": True}}}, "--locate"),
    ],
)
def test_what_needs_a_models_activations_refuses_a_served_one_by_name(assistant, overlay, named):
    served = {"far": {"source": MODEL, "endpoint": assistant.url}}
    with pytest.raises(numlens.InputError, match=f"{named}.* activations, and far is served"):
        study_with(models=["far"], model_catalog=served, **overlay)
    assert not assistant.asked

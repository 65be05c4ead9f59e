"""The reply cache and `numlens plan`, on a whole study."""

import json
import re
import shutil
import subprocess

import pandas as pd
import pytest

from support.checkout import BIN, MODEL_RULES

pytestmark = pytest.mark.xdist_group("finished")


def numlens(checkout, *arguments):
    env = checkout.env | {"PYTHONPATH": str(checkout.folder / "workflow")}
    options = {"cwd": checkout.folder, "env": env, "capture_output": True, "text": True}
    done = subprocess.run([BIN / "numlens", *arguments], **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def planned(checkout):
    jobs = json.loads(numlens(checkout, "plan", "--json", "--configfile", "my.yaml"))
    return {(job["job"], job["model"], job["setting"]): job for job in jobs}


def computed(checkout, study="small"):
    found, logs = {}, checkout.folder / "results" / study / "logs"
    for path in logs.rglob("*.log"):
        rule, model, setting = (*path.relative_to(logs).with_suffix("").parts, None, None)[:3]
        if rule in MODEL_RULES:
            counts = re.findall(r"Computed (\d+) tokens", path.read_text())
            found[rule, model, setting if rule == "capture" else None] = sum(map(int, counts))
    return found


@pytest.mark.slow
def test_a_second_study_computes_nothing_and_has_the_same_tables(moved, config):
    moved.configure(**config | {"study": "second"})
    with (moved.folder / "workflow/numlens/answers/reading.py").open("a") as file:
        file.write("MENDED = True\n")
    names = ["cross_attribute", "fewshot_answers", "fewshot_layers", "comparison_edits", "steering"]

    numlens(
        moved, "run", *(f"results/second/tables/{n}.csv" for n in names), "--configfile", "my.yaml"
    )

    assert set(computed(moved, "second").values()) == {0}
    assert not any(
        "Loaded" in log.read_text() for log in moved.folder.glob("results/second/logs/*/*.log")
    )
    for name in names:  # two jobs that ran at once may each have computed the same reply
        pd.testing.assert_frame_equal(moved.table(name, "second"), moved.table(name), atol=1e-5)


def test_the_plan_estimates_what_the_run_computes_and_changes_nothing(unrun, finished, tmp_path):
    checkout = unrun.copy(tmp_path / "planned")
    for weights in checkout.folder.glob("my models/*/model.safetensors"):
        weights.write_bytes(b"")  # it must not need them

    plan, real = planned(checkout), computed(finished)

    assert plan.pop(("statistics", "", None))["seconds"] > 0
    assert plan.keys() == real.keys() and not list(checkout.folder.glob("results/*"))
    trained = [(key, job) for key, job in plan.items() if key[1] == "trained"]  # a token is a word
    assert not {key: real[key] for key, job in trained if real[key] > 2 * job["tokens"]}
    index = pd.read_parquet(
        finished.folder / "results/small/activations/random/question/index.parquet"
    )
    assert plan["capture", "random", "question"]["requests"] == len(index)
    states = (finished.folder / "results/small/activations/random/question").glob("*.npy")
    size = sum(path.stat().st_size for path in states)
    assert size < plan["capture", "random", "question"]["disk_bytes"] < 1.5 * size


def test_a_plan_starts_no_crawl_and_says_that_it_estimates(unrun, config, tmp_path, proxy):
    checkout = unrun.copy(tmp_path / "planned")
    config |= {
        "attributes": ["area"],
        "experiments": ["probing"],
        "wikidata": {"endpoint": proxy.url},
    }
    config["data"] |= {"fit": "wikidata", "test": "wikidata"}
    config["model_catalog"]["random"]["gpus"] = 1
    checkout.configure(**config)

    table = numlens(checkout, "plan", "--configfile", "my.yaml")

    assert not proxy.answered and "These are estimates" in table
    assert re.search(r"random +capture question +120 .* MB .* MB", table)
    assert re.search(r"In all: [\d.]+ MB of disk, 0.0 MB of weights .* 0.0 GPU hours.$", table)


def test_a_finished_run_keeps_the_limit_and_the_cache_can_be_cleared(moved, config):
    def size():
        return float(re.search(r"takes ([\d.]+) MB", numlens(moved, "cache"))[1])

    before = size()
    moved.configure(**config, cache={"limit_gb": before / 2000})
    shutil.rmtree(moved.folder / "results/small/latex")

    output = numlens(moved, "run", "--configfile", "my.yaml")

    assert output == f"Report: {moved.folder / 'results/small/report.html'}\n"
    assert size() <= before / 2 + 0.1 < before
    numlens(moved, "cache", "--clear")
    assert size() == 0 and moved.plan() == []

"""The manual's commands and code, word for word.

A tiny model stands in a folder that has the real one's name, and an overlay cuts the demo's counts.
"""

import os
import re
import subprocess
import sys

import pytest
import yaml

from numlens.paths import ROOT
from support.checkout import BIN, Checkout
from support.models import save_tiny
from support.studies import study_with

pytestmark = [pytest.mark.xdist_group("manual"), pytest.mark.slow]

PAGES = ["README.md", "config/README.md", *(f"docs/{p.name}" for p in (ROOT / "docs").glob("*.md"))]
SMALL = {
    "attributes": ["birth_year", "death_year"],
    "data": {"sizes": {"train": 40, "dev": 20, "test": 20}},
    "probes": {"max_rank": 4, "settings": ["question"]},
    "fewshot": {"questions": 8, "shots": [1]},
    "distraction": {"questions": 5, "kinds": ["sentence"]},
    "steering": {"entities": 5, "dev_entities": 5, "max_new_tokens": 2},
}


def blocks(page, *languages):
    found = re.findall(r"^( *)```(\w+)\n(.*?)^\1```", (ROOT / page).read_text(), re.M | re.S)
    return [re.sub(f"(?m)^{pad}", "", text) for pad, kind, text in found if kind in languages]


def clone(folder):
    checkout = Checkout.fresh(folder)
    save_tiny(folder / "HuggingFaceTB/SmolLM2-135M-Instruct")
    demo = yaml.safe_load((folder / "config/demo.yaml").read_bytes())
    demo |= {key: demo[key] | own if isinstance(own, dict) else own for key, own in SMALL.items()}
    (folder / "config/demo.yaml").write_text(yaml.safe_dump(demo))
    path = {"PATH": f"{BIN}:{os.defpath}", "PYTHONPATH": str(folder / "workflow")}
    checkout.env |= path | {"NUMLENS_CONTACT": "me@example.org"}
    return checkout


def shell(checkout, script):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    done = subprocess.run(["bash", "-ec", script], cwd=checkout.folder, env=checkout.env, **options)
    assert done.returncode == 0, done.stdout[-5000:]
    return done.stdout


def test_the_python_page_runs_from_top_to_bottom(tmp_path):
    checkout = clone(tmp_path)
    wanted = "tables/pull.csv tables/layerwise.csv config.yaml directions/smollm2-135m"
    shell(checkout, "numlens demo " + " ".join(f"results/demo/{t}" for t in wanted.split()))
    (tmp_path / "page.py").write_text("\n".join(blocks("docs/python.md", "python")))

    printed = shell(checkout, f"{sys.executable} page.py")

    assert "['smollm2-135m']" in printed and (tmp_path / "mine.pdf").exists()
    assert re.search(r"\[-?\d+\.\d* *\]$", printed.strip())


def test_the_development_page_adds_an_experiment_in_one_folder_and_one_rule_file(tmp_path):
    checkout, places = clone(tmp_path), set()
    for text in blocks("docs/development.md", "python", "snakemake"):
        path = tmp_path / text.splitlines()[0].removeprefix("# ")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        places.add(re.sub("(?<=wordiness)/.*", "", str(path.relative_to(tmp_path))))

    shell(checkout, *blocks("docs/development.md", "sh"))

    assert places == {"workflow/numlens/experiments/wordiness", "workflow/rules/wordiness.smk"}
    assert checkout.table("wordiness", "demo")["n"].tolist() == [20, 20]
    assert '<figure id="wordiness">' in (tmp_path / "results/demo/report.html").read_text()
    checkout.configure(wordiness={"max_new_tokens": 0})
    assert "`wordiness.max_new_tokens`: 0 is less" in checkout.run("-n", succeeds=False)


def test_a_table_leads_to_a_report_that_answers_its_questions_and_to_an_archive(tmp_path):
    checkout, page = clone(tmp_path), "docs/own-data.md"
    save_tiny(tmp_path / "HuggingFaceTB/SmolLM2-360M-Instruct", seed=1)
    *preparing, running, exporting = blocks(page, "sh")
    shell(checkout, "".join(preparing))
    (tmp_path / "study.yaml").write_text(blocks(page, "yaml")[0])

    said = shell(checkout, running + exporting)

    report = (tmp_path / "results/cities/report.html").read_text()
    answers = ["than the covariates.", "By hemisphere, the people probe", "a paired difference"]
    assert all(answer in report for answer in answers)
    assert set(checkout.table("groups", "cities")["covariate"]) == {"hemisphere", "known"}
    assert len(checkout.table("cross_attribute", "cities")) == 8
    assert checkout.table("predictions", "cities")["predicted"].notna().sum() > 1400
    assert (tmp_path / "results/cities/latex/probing_change.tex").exists()
    assert "Wrote cities.zip" in said and "data from cities.csv" in said


def test_every_other_run_in_the_manual_can_be_planned(tmp_path):
    checkout = clone(tmp_path)
    shell(checkout, "numlens init; cp data/prompts.csv .")
    (tmp_path / "my.yaml").write_text(blocks("config/README.md", "yaml")[0])
    (tmp_path / "app.py").write_text(blocks("docs/audit.md", "python")[0])
    lines = [line for page in PAGES for text in blocks(page, "sh") for line in text.splitlines()]
    runs = {
        line.split("#")[0].strip()
        for line in lines
        if re.match("numlens (run|audit)|snakemake", line)
    }
    runs = {command for command in runs if "cities" not in command}

    for command in runs:
        assert "This was a dry-run" in shell(checkout, f"{command} --dry-run"), command
    assert len(runs) >= 4


@pytest.mark.parametrize("page", PAGES)
def test_every_config_in_the_manual_is_valid(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "cities.csv").touch()
    for text in blocks(page, "yaml"):
        study = study_with(**yaml.safe_load(text))
        assert study_with(**study.resolved()).config.models == study.config.models

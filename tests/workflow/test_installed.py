"""A wheel, installed in an environment that is never activated, runs a crawled study."""

import os
import subprocess
import sys
import sysconfig
import threading
import venv
from importlib.metadata import distribution

import pandas as pd
import pytest
import yaml
from packaging.requirements import Requirement

from numlens.paths import ROOT
from support.checkout import Checkout
from support.models import save_tiny

pytestmark = [pytest.mark.xdist_group("installed"), pytest.mark.slow]

COPIER = """
import re

def answer(turns):
    said = re.findall(r"(?:bus was|number) (\\d+)", turns[-1]["content"])
    return f"It is {said[0] if said else 4}."
"""
SIZES = {"train": 40, "dev": 20, "test": 20}


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    """A clone with a wheel in its folder."""
    clone = Checkout.fresh(tmp_path_factory.mktemp("install") / "clone")
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", clone.folder]
    subprocess.run([*build, clone.folder], check=True, capture_output=True)
    return clone


def install(clone, folder):
    """Put the wheel alone in a new environment. Return its packages' folder, and its command."""
    venv.create(folder)
    pip = [sys.executable, "-m", "pip", "--python", folder / "bin/python", "install", "--no-deps"]
    subprocess.run(
        [*pip, "--no-index", *clone.folder.glob("*.whl")], check=True, capture_output=True
    )

    def start(*arguments, cwd):
        env = clone.env | {"PATH": os.defpath, "NUMLENS_CONTACT": "me@example.org"}
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        command = [folder / "bin/numlens", *arguments]
        return subprocess.Popen(command, cwd=cwd, env=env, start_new_session=True, **options)

    return next(folder.glob("lib/*/site-packages")), start


@pytest.fixture(scope="module")
def numlens(clone):
    site, start = install(clone, clone.folder.with_name("env"))
    # Borrow the dependencies. A path added this way does not bring the editable numlens along.
    (site / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    return start


def finish(process):
    output = process.communicate()[0]
    assert process.returncode == 0, output[-5000:]
    return output


def test_init_writes_a_study_that_plans_and_never_overwrites(numlens, tmp_path):
    (tmp_path / "slurm").mkdir()
    (tmp_path / "slurm/site.yaml").write_text("account: mine\n")
    assert "Kept slurm/site.yaml" in finish(numlens("init", cwd=tmp_path))

    plan = finish(
        numlens("run", "-n", "--profile", "slurm", "--configfile", "study.yaml", cwd=tmp_path)
    )

    assert "results/mine/report.html" in plan and "slurm_account=mine" in plan


@pytest.mark.parametrize("words", ["{} --verbose", "--verbose -- {}"])
def test_the_demo_takes_a_target(numlens, tmp_path, words):
    arguments = words.format("results/demo/facts.parquet").split()
    output = finish(numlens("demo", *arguments, cwd=tmp_path))
    assert "site-packages/numlens/bundle/Snakefile" in output
    assert pd.read_parquet(tmp_path / "results/demo/facts.parquet")["attribute"].nunique() == 6


def test_a_killed_crawl_resumes_and_a_one_attribute_study_reaches_its_report(
    numlens, proxy, tmp_path
):
    save_tiny(tmp_path / "tiny")
    config = {
        "study": "crawled",
        "models": ["tiny"],
        "model_catalog": {"tiny": {"source": "tiny", "chat": True}},
        "attributes": ["area"],
        "experiments": ["probing"],
        "data": {"fit": "wikidata", "test": "wikidata", "sizes": SIZES},
        "wikidata": {"endpoint": proxy.url},
        "probes": {"settings": ["question"]},
    }
    (tmp_path / "my.yaml").write_text(yaml.safe_dump(config))
    half_way = threading.Event()
    proxy.fault = lambda _: (half_way.set(), "silence")[1] if len(proxy.answered) == 6 else None

    process = numlens("run", "--configfile", "my.yaml", cwd=tmp_path)
    assert half_way.wait(120)
    os.killpg(process.pid, 9)
    process.communicate()
    assert not list(tmp_path.glob("results/crawled/**/*.parquet"))
    proxy.fail_first()
    finish(numlens("run", "--configfile", "my.yaml", cwd=tmp_path))

    assert len(proxy.answered) == len(set(proxy.answered)) > 6
    assert pd.read_csv(tmp_path / "results/crawled/tables/cross_attribute.csv")["n"].tolist() == [
        20
    ]
    assert "Probes read area" in (tmp_path / "results/crawled/report.html").read_text()


def needed_by(lines):
    """Return the installed distributions that these requirements bring, by name."""
    found, left = {}, list(map(Requirement, lines))
    while left:
        package = distribution(left.pop().name)
        if found.setdefault(package.name, package) is package:
            required = map(Requirement, package.requires or ())
            left += [r for r in required if not r.marker or r.marker.evaluate({"extra": ""})]
    return found


def test_the_short_list_is_enough_to_gate_a_function_and_to_fit_its_detector(clone, tmp_path):
    site, numlens = install(clone, tmp_path / "env")
    light = needed_by((ROOT / "envs/served.txt").read_text().splitlines()[1:])
    for package in light.values():
        for top in {file.parts[0] for file in package.files} - {"..", "__pycache__"}:
            if not (site / top).exists():
                (site / top).symlink_to(package.locate_file(top))
    (tmp_path / "app.py").write_text(COPIER)
    words = ["audit", "--call", "app:answer", "sample", "--kinds", "sentence", "--detect"]

    process = numlens(
        *words, "--max-pull", "0.1", "--min-accuracy", "0", "--junit", "gate.xml", cwd=tmp_path
    )

    said = process.communicate()[0]
    assert process.returncode == 3 and not {"torch", "transformers"} & set(light), said
    assert pd.read_csv(tmp_path / "results/audit/tables/detection.csv")["auroc"][0] > 0.9


def test_the_conda_environment_has_the_pinned_versions():
    pinned = yaml.safe_load((ROOT / "envs/numlens.yaml").read_text())["dependencies"][-1]["pip"]
    assert set(pinned) <= set((ROOT / "envs/constraints.txt").read_text().splitlines())

"""A wheel, installed in an environment that is never activated, runs a crawled study."""

import os
import subprocess
import sys
import sysconfig
import threading
import venv

import pandas as pd
import pytest
import yaml

from numlens.paths import ROOT
from support.checkout import Checkout
from support.models import save_tiny

pytestmark = [pytest.mark.xdist_group("installed"), pytest.mark.slow]

SIZES = {"train": 40, "dev": 20, "test": 20}


@pytest.fixture(scope="module")
def numlens(tmp_path_factory):
    folder = tmp_path_factory.mktemp("install")
    clone, python = Checkout.fresh(folder / "clone"), folder / "env/bin/python"
    build = [
        sys.executable,
        "-m",
        "build",
        "--wheel",
        "--no-isolation",
        "--outdir",
        folder,
        clone.folder,
    ]
    subprocess.run(build, check=True, capture_output=True)
    venv.create(folder / "env")
    # Borrow the dependencies. A path added this way does not bring the editable numlens along.
    (site,) = folder.glob("env/lib/*/site-packages")
    install = [
        sys.executable,
        "-m",
        "pip",
        "--python",
        python,
        "install",
        "--no-deps",
        "--no-index",
    ]
    subprocess.run([*install, *folder.glob("*.whl")], check=True, capture_output=True)
    (site / "borrowed.pth").write_text(sysconfig.get_path("purelib"))

    def start(*arguments, cwd):
        env = clone.env | {"PATH": os.defpath, "NUMLENS_CONTACT": "me@example.org"}
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        command = [folder / "env/bin/numlens", *arguments]
        return subprocess.Popen(command, cwd=cwd, env=env, start_new_session=True, **options)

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


def test_the_demo_takes_a_target(numlens, tmp_path):
    output = finish(numlens("demo", "results/demo/facts.parquet", "--verbose", cwd=tmp_path))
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


def test_the_conda_environment_has_the_pinned_versions():
    pinned = yaml.safe_load((ROOT / "envs/numlens.yaml").read_text())["dependencies"][-1]["pip"]
    assert set(pinned) <= set((ROOT / "envs/constraints.txt").read_text().splitlines())

"""Every job that needs a model, on this machine's GPU. `make test-gpu` runs it.

NUMLENS_TEST_GPUS=0 runs the same on the CPU, to tell a fault of the GPU from any other.
"""

import itertools
import os
import re

import pandas as pd
import pytest

from numlens.study.catalog import MODEL_JOBS
from support.copier import HEAD, LAYER, save_copier

pytestmark = pytest.mark.gpu

GPUS = int(os.environ.get("NUMLENS_TEST_GPUS", 1))
EDITORS = {"entities": 10, "attributes": ["size"]}
EDITORS["training"] = {"depths": [0], "ranks": [4], "steps": 10, "subspace_steps": 10}


@pytest.fixture(scope="module")
def checkout(unrun, tmp_path_factory):
    return unrun.copy(tmp_path_factory.mktemp("gpu") / "a clone")


def loaded_on(checkout):
    """Return the device on which each rule's job loaded its model."""
    logs = checkout.folder.glob("results/*/logs/**/*.log")
    return {
        log.parts[log.parts.index("logs") + 1]: loaded[1]
        for log in logs
        if (loaded := re.search(r"Loaded .* on (.*)", log.read_text()))
    }


def test_every_model_job_runs_there_and_finds_what_was_planted(checkout, config):
    checkout.env["NUMLENS_WARM_START"] = "0"  # so that each job loads its own model
    placed = {"gpus": GPUS, "dtype": "bfloat16"}
    common = {"cache": {"limit_gb": 0}, "statistics": config["statistics"]}
    config |= {"models": ["trained"], "disentangling": EDITORS}
    config["model_catalog"]["trained"] |= placed
    config["experiments"].append("disentangling")
    checkout.configure(**config | common)
    checkout.run()

    save_copier(checkout.folder / "copier")
    names = map("".join, itertools.product("BDGKL", "aeio", "lmnrs"))
    table = {"prompt": [f"{name} has some. How many?" for name in names], "answer": [3, 4] * 50}
    pd.DataFrame(table).to_csv(checkout.folder / "prompts.csv", index=False)
    checkout.configure(
        study="audit",
        models=["copier"],
        model_catalog={"copier": {"source": "copier"} | placed},
        experiments=["distraction", "repair"],
        distraction={"prompts": "prompts.csv", "kinds": ["sentence"], "locate": {"heads": 2}},
        repair={"adapter": {"steps": 30, "batch": 4, "from_depth": 0, "learning_rate": 0.03}},
        **common,
    )
    checkout.run()

    devices = loaded_on(checkout)
    assert devices.keys() == MODEL_JOBS.keys()
    assert all((device != "cpu") == bool(GPUS) for device in devices.values()), devices
    assert checkout.table("comparison")["competent"].any()
    assert checkout.table("baselines")["rho"].min() > 0.5
    assert checkout.table("distraction", "audit")["pull"].tolist() == [1]
    best = checkout.table("distraction_heads", "audit").iloc[0]
    assert (best["layer"], best["head"]) == (LAYER, HEAD)
    pull = checkout.table("repair", "audit").query("measure == 'pull'")
    assert (pull["after"] < pull["before"]).all()

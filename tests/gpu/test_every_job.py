"""Every job that needs a model: on two simulated GPUs, and with `make test-gpu` on real ones.

NUMLENS_TEST_GPUS=0 runs the second on the CPU, to tell a fault of the GPU from any other.
"""

import itertools
import os
import re
from functools import partial

import pandas as pd
import pytest
import torch

from numlens.study.catalog import MODEL_JOBS
from support import forked
from support.copier import HEAD, LAYER, save_copier
from support.simulated_gpus import simulated_gpus, with_driver

GPUS = int(os.environ.get("NUMLENS_TEST_GPUS", 1))
EDITORS = {"dev_entities": 10, "entities": 10, "attributes": ["size"]}
TABLES = ["comparison", "baselines", "fewshot_layers", "fewshot_ablation", "comparison_edits"]
TABLES += ["steering", "disentangling", "interchange"]


def loaded_on(checkout):
    """Return the device on which each rule's job loaded its model."""
    logs = checkout.folder.glob("results/*/logs/**/*.log")
    return {
        log.parts[log.parts.index("logs") + 1]: loaded[1]
        for log in logs
        if (loaded := re.search(r"Loaded .* on (.*)", log.read_text()))
    }


def run_every_job(checkout, config, placed, run):
    """`run` takes a model's folder and the files to make."""
    common = {"cache": {"limit_gb": 0}, "statistics": config["statistics"]}
    config |= {"models": ["trained"], "disentangling": EDITORS, "interchange": {"pairs": 10}}
    config["model_catalog"]["trained"] |= placed
    config["experiments"] += ["disentangling", "interchange"]
    checkout.configure(**config | common)
    run("my models/trained", *(f"results/small/tables/{name}.csv" for name in TABLES))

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
    names = ["distraction", "distraction_heads", "repair"]
    run("copier", *(f"results/audit/tables/{name}.csv" for name in names))

    assert loaded_on(checkout).keys() == {job for job in MODEL_JOBS if not job.startswith("read_")}
    assert checkout.table("comparison")["competent"].any()
    assert checkout.table("baselines")["rho"].min() > 0.5
    assert checkout.table("distraction", "audit")["pull"].tolist() == [1]
    best = checkout.table("distraction_heads", "audit").iloc[0]
    assert (best["layer"], best["head"]) == (LAYER, HEAD)
    pull = checkout.table("repair", "audit").query("measure == 'pull'")
    assert (pull["after"] < pull["before"]).all()
    return set(loaded_on(checkout).values())


@pytest.mark.gpu
def test_every_model_job_runs_there_and_finds_what_was_planted(unrun, config, tmp_path):
    checkout = unrun.copy(tmp_path / "a clone")
    checkout.env["NUMLENS_WARM_START"] = "0"  # so that each job loads its own model
    placed = {"gpus": GPUS, "dtype": "bfloat16"}

    devices = run_every_job(checkout, config, placed, lambda _, *files: checkout.run(*files))

    assert all((device != "cpu") == bool(GPUS) for device in devices), devices


@pytest.mark.xdist_group("finished")
@pytest.mark.slow
def test_every_model_job_runs_split_over_two_gpus_that_hold_the_model_once(
    unrun, finished, config, tmp_path
):
    checkout, env = unrun.copy(tmp_path / "a clone"), {"PATH": with_driver(tmp_path)}

    def run(model, *files):
        size = (checkout.folder / model / "model.safetensors").stat().st_size
        words = ["run", *files, "--resources", "gpu=2", "--configfile", "my.yaml"]
        forked.numlens(checkout.folder, *words, env=env, around_jobs=partial(simulated_gpus, size))

    assert run_every_job(checkout, config, {"gpus": 2}, run) == {"cuda:0, cuda:1"}
    for name in ("comparison", "fewshot_layers", "comparison_edits", "steering"):
        on_the_cpu = finished.table(name).query("model == 'trained'").reset_index(drop=True)
        pd.testing.assert_frame_equal(
            checkout.table(name), on_the_cpu, atol=1e-3, check_dtype=False
        )


def test_the_simulation_refuses_what_cuda_refuses():
    with simulated_gpus():
        first, second = torch.ones(2, device="cuda:0"), torch.ones(2).to("cuda:1")
        for mistake in (
            lambda: first + second,
            lambda: first.sum() + second.sum(),
            lambda: first * torch.ones(2),
            lambda: second[first.long()],
            lambda: first[:1].numpy(),
        ):
            with pytest.raises((RuntimeError, TypeError), match="device"):
                mistake()
        assert (first.to(second.device) + second[torch.tensor([0, 1])]).cpu().numpy().sum() == 4

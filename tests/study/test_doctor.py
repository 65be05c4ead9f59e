"""`numlens doctor`, and the site file behind its questions to Slurm."""

import os
import subprocess

import pytest
import torch

from numlens import InputError
from numlens.lm.local.health import torch_problem
from numlens.study.resources import Site
from support.checkout import BIN
from support.models import save_tiny


def test_each_fault_has_its_line_and_a_sound_study_has_none(tmp_path):
    def doctor(config):
        (tmp_path / "my.yaml").write_text(config)
        env = os.environ | {"HF_HUB_OFFLINE": "1", "NUMLENS_CONTACT": "", "PATH": str(tmp_path)}
        command = [BIN / "numlens", "doctor", "--configfile", "my.yaml"]
        done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
        return done.returncode, done.stdout

    save_tiny(tmp_path / "tiny")
    catalog = "model_catalog: {a: {source: tiny}, b: {source: nobody/nothing}}\n"
    sound = doctor(f"{catalog}models: [a]\nwikidata: {{contact: me}}")
    faulty = doctor(f"{catalog}models: [a, b]\ndata: {{sizes: {{train: 1000000000000}}}}")

    assert sound[0] == 0 and "ok    torch" in sound[1] and "FAULT" not in sound[1]
    assert faulty[0] == 1 and "ok    a\n" in faulty[1]
    for line in ("b: nobody/nothing cannot be", "disk: The activations", "crawler's contact: Wiki"):
        assert f"FAULT {line}" in faulty[1]


@pytest.mark.parametrize(
    ("built", "works", "driver", "problem"),
    [
        ("13.0", False, "12.4", "built for CUDA 13.0, and the driver runs up to 12.4"),
        (None, False, "12.4", "built for the CPU"),
        ("12.6", False, "12.4", "finds no GPU"),
        ("12.6", True, "12.4", None),
        ("13.0", False, None, None),
    ],
)
def test_torch_is_checked_against_the_driver(monkeypatch, built, works, driver, problem):
    monkeypatch.setattr(torch.version, "cuda", built)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: works)
    found = torch_problem(driver)
    assert problem in found if problem else found is None


@pytest.mark.parametrize(
    "line",
    ["gpu_model: a100; ls", "gpu_memory_gb: 80GB", "constraint: [a, b]", "extra: --export=NONE"],
)
def test_a_site_value_that_cannot_be_meant_is_named(tmp_path, monkeypatch, line):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "slurm").mkdir()
    (tmp_path / "slurm/site.yaml").write_text(line)
    with pytest.raises(InputError, match=line.partition(":")[0]):
        Site.read()

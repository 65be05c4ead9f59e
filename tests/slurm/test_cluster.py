"""The literal cluster command, on the Slurm that cluster.sh starts."""

import subprocess
import time

import pytest

from support.checkout import MODEL_RULES, Checkout
from support.models import save_tiny

pytestmark = pytest.mark.slurm

FIELDS = {"id": "JobID", "rule": "Comment", "state": "State", "partition": "Partition"}
FIELDS |= {
    "gpu": "tres-per-job",
    "gres": "tres-per-node",
    "memory": "MinMemory",
    "time": "TimeLimit",
}


def scheduler_records():
    layout = ",".join(f"{field}:|" for field in FIELDS.values())
    lines = subprocess.check_output(["squeue", "-h", "-t", "all", "-O", layout], text=True)
    jobs = [dict(zip(FIELDS, line.split("|"), strict=False)) for line in lines.splitlines()]
    for job in jobs:
        job["rule"] = job["rule"].removeprefix("rule_").split("_wildcards")[0]
    return sorted(jobs, key=lambda job: int(job["id"]))


def small_study(folder, site, **entry):
    checkout = Checkout.fresh(folder)
    save_tiny(folder / "tiny")
    (folder / "slurm/site.yaml").write_text(site)
    checkout.configure(
        study="small",
        models=["tiny"],
        model_catalog={
            "tiny": {"source": "tiny", "gpus": 1, "mem_mb": 2000, "runtime": 10} | entry
        },
        attributes=["birth_year", "death_year"],
        experiments=["probing"],
        data={"fit": "sample", "test": "sample", "sizes": {"train": 40, "dev": 20, "test": 20}},
        probes={"settings": ["question"], "max_rank": 4},
    )
    return checkout


def test_the_study_survives_a_cancelled_job_and_only_model_rules_get_gpus(tmp_path):
    checkout = small_study(tmp_path / "a clone", "gpu_partition: gpu\n", device="cpu")
    earlier = len(scheduler_records())
    log = checkout.folder / "results/small/logs/capture/tiny/question.log"

    with (tmp_path / "output").open("w") as output:
        process = checkout.start("--cores", "8", "--profile", "slurm", stdout=output)
        while process.poll() is None and not log.exists():
            time.sleep(0.1)
        for job in scheduler_records()[earlier:]:
            if job["rule"] == "capture":
                subprocess.run(["scancel", job["id"]], check=True)
        assert process.wait(timeout=1500) == 0, (tmp_path / "output").read_text()[-6000:]

    jobs = scheduler_records()[earlier:]
    first, second = (job for job in jobs if job["rule"] == "capture")
    assert (first["state"], first["memory"], first["time"]) == ("CANCELLED", "2000M", "10:00")
    assert (second["state"], second["memory"], second["time"]) == ("COMPLETED", "3000M", "20:00")
    for job in jobs:
        expected = ("gpu", "gres:gpu:1") if job["rule"] in MODEL_RULES else ("cpu", "N/A")
        assert (job["partition"], job["gpu"], job["gres"]) == (*expected, "N/A")
    rules = {job["rule"] for job in jobs}
    assert "fit_probes" in rules and not rules & {"fetch_model", "build_facts", "draw_figure"}
    assert len(checkout.table("cross_attribute")) == 4
    assert checkout.plan() == []  # without the profile


def test_a_gres_site_gets_its_own_flag_and_a_missing_gpu_is_an_error(tmp_path):
    checkout = small_study(tmp_path, "gpu_style: gres\ngpu_model: fake\n", gpus=2)
    earlier = len(scheduler_records())
    target = "results/small/activations/tiny/question"

    checkout.run(target, "--profile", "slurm", "--retries", "0", succeeds=False)

    (job,) = scheduler_records()[earlier:]
    assert (job["gpu"], job["gres"]) == ("N/A", "gres:gpu:fake:2")
    log = (tmp_path / "results/small/logs/capture/tiny/question.log").read_text()
    assert "asks for 2 GPU(s), and 0 can be seen" in log

"""The literal cluster command, on the Slurm that cluster.sh starts."""

import os
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest

from support.checkout import BIN, MODEL_RULES, Checkout, audit
from support.copier import save_copier
from support.models import save_tiny

pytestmark = pytest.mark.slurm

FIELDS = {"id": "JobID", "rule": "Comment", "state": "State", "partition": "Partition"}
FIELDS |= {
    "gpu": "tres-per-job",
    "gres": "tres-per-node",
    "memory": "MinMemory",
    "time": "TimeLimit",
    "features": "Feature",
    "nice": "Nice",
    "restarts": "RestartCnt",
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


SITE = "gpu_partition: gpu\ngpu_model: fake-80gb\ngpu_constraint: fast\nextra: --nice=7\n"


def test_every_experiment_runs_in_shards_through_a_cancel_a_requeue_and_a_preemption(
    unrun, config, tmp_path
):
    checkout = unrun.copy(tmp_path / "a clone")
    (checkout.folder / "slurm/site.yaml").write_text(SITE)
    config["model_catalog"]["trained"] |= {"gpus": 1, "device": "cpu", "mem_mb": 2000, "shards": 2}
    config["probes"]["settings"], config["fewshot"]["ablation"] = ["question"], {"run": False}
    checkout.configure(**config | {"models": ["trained"]})
    earlier = len(scheduler_records())
    upsets = {
        "capture_shard": ["scancel", "{}"],
        "answer_fewshot_shard": ["scontrol", "requeue", "{}"],
        "steer_shard": ["sbatch", "-p", "urgent", "--gpus=4", "-o", "/dev/null", "--wrap=true"],
    }

    with (tmp_path / "output").open("w") as output:
        options = [
            "--profile",
            "slurm",
            "--max-threads",
            "1",
            "--seconds-between-status-checks",
            "2",
        ]
        process = checkout.start("--cores", "8", *options, stdout=output)
        while process.poll() is None:
            time.sleep(0.5)
            for job in scheduler_records()[earlier:]:
                if job["state"] == "RUNNING" and job["rule"] in upsets:
                    command = [word.format(job["id"]) for word in upsets.pop(job["rule"])]
                    subprocess.run(command, check=True)
                elif job["state"] == "PENDING" and job["restarts"] != "0":  # spare it two minutes
                    subprocess.run(["scontrol", "update", f"job={job['id']}", "StartTime=now"])
    assert process.returncode == 0, (tmp_path / "output").read_text()[-6000:]

    jobs = [job for job in scheduler_records()[earlier:] if job["partition"] != "urgent"]
    captures = [(j["state"], j["memory"], j["time"]) for j in jobs if j["rule"] == "capture_shard"]
    assert ("CANCELLED", "2000M", "16:00") in captures  # the least limit, and a minute's work
    assert captures[2] == ("COMPLETED", "3000M", "32:00")
    assert "PREEMPTED" in {job["state"] for job in jobs} and "1" in {
        job["restarts"] for job in jobs
    }
    # The preemption may also hit a job that gathers shards, whose second try asks for a GPU.
    hit = {job["rule"] for job in jobs if job["state"] == "PREEMPTED"}
    for job in (job for job in jobs if job["rule"].endswith("_shard") or job["rule"] not in hit):
        on_gpu = ("gpu", "gres:gpu:fake-80gb:1", "fast")
        expected = on_gpu if job["rule"].endswith("_shard") else ("cpu", "N/A", "(null)")
        assert (job["partition"], job["gpu"], job["features"], job["nice"]) == (*expected, "7")
    rules = {job["rule"] for job in jobs}
    assert {f"{rule}_shard" for rule in MODEL_RULES - {"answer_ablation"}} <= rules
    assert "fit_probes" in rules and not rules & {"fetch_model", "build_facts", "draw_figure"}
    assert checkout.table("comparison")["competent"].all() and len(checkout.table("steering"))
    assert checkout.plan() == []  # without the profile


def test_an_audit_runs_in_shards_and_its_repair_trains_in_one_gpu_job(tmp_path):
    save_copier(tmp_path / "copier")
    (tmp_path / "more.yaml").write_text(
        "model_catalog: {copier: {device: cpu, mem_mb: 2000, shards: 2}}\n"
        "distraction: {kinds: [sentence, anchor], dose_prompts: 0, locate: {pairs: 3, heads: 1}}\n"
        "repair: {adapter: {steps: 4}}"
    )
    subprocess.run([BIN / "numlens", "init"], cwd=tmp_path, check=True)
    (tmp_path / "slurm/site.yaml").write_text(SITE)
    earlier = len(scheduler_records())
    options = ["--gpus", "1", "--profile", "slurm", "--seconds-between-status-checks", "2"]

    done = audit(tmp_path, "copier", "sample", "--repair", *options, "--configfile", "more.yaml")

    assert done.returncode == 0, done.stderr
    on_gpus = [job["rule"] for job in scheduler_records()[earlier:] if job["partition"] == "gpu"]
    whole = sorted(rule for rule in on_gpus if not rule.endswith("_shard"))
    assert whole == ["read_clean", "read_distracted", "read_repair", "train_adapter"]
    assert on_gpus.count("answer_distracted_shard") == on_gpus.count("test_repair_shard") == 2
    assert (tmp_path / "results/audit/repairs/copier/adapter/adapter_config.json").exists()


def test_the_doctor_asks_slurm_and_sends_one_gpu_job(tmp_path):
    def doctor(site):
        (tmp_path / "slurm/site.yaml").write_text(site)
        command = [BIN / "numlens", "doctor", "--configfile", "my.yaml", "--profile", "slurm"]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout

    small_study(tmp_path, "")
    earlier = len(scheduler_records())

    assert "FAULT Slurm, a GPU job: sbatch: error: invalid partition" in doctor("gpu_partition: x")
    said = doctor(SITE)

    assert "ok    Slurm, a GPU job" in said and "cannot compute on the job's GPU" in said
    (job,) = scheduler_records()[earlier:]
    assert (job["rule"], job["gpu"]) == ("try_gpu", "gres:gpu:fake-80gb:1")


@pytest.mark.parametrize(
    ("site", "flags"),
    [
        ("", ("gres:gpu:2", "N/A")),
        ("gpu_style: gres\ngpu_model: fake-80gb", ("N/A", "gres:gpu:fake-80gb:2")),
    ],
)
def test_two_gpus_reach_one_command_on_one_node_and_a_missing_gpu_is_an_error(
    tmp_path, site, flags
):
    checkout = small_study(tmp_path, site, gpus=2)
    earlier = len(scheduler_records())
    target = "results/small/activations/tiny/question"

    output = checkout.run(target, "--profile", "slurm", "--retries", "0", succeeds=False)

    (job,) = scheduler_records()[earlier:]
    assert (job["gpu"], job["gres"]) == flags and "nodes=1" in output
    log = (tmp_path / "results/small/logs/capture/tiny/question.log").read_text()
    assert log.count("numlens: This model asks for 2 GPU(s), and 0 can be seen") == 1
    assert "CUDA_VISIBLE_DEVICES is 0,1)" in log


@pytest.fixture
def forgetful_slurm():
    """Have Slurm forget each job two seconds after its end."""
    settings = Path(os.environ["SLURM_CONF"])
    before = settings.read_text()
    for text in (before.replace("MinJobAge=3600", "MinJobAge=2"), before):
        settings.write_text(text)
        subprocess.run(["scontrol", "reconfigure"], check=True)
        if text != before:
            yield


def test_a_run_inside_a_job_goes_on_though_slurm_forgets_its_jobs_and_its_config_is_edited(
    tmp_path, forgetful_slurm
):
    checkout = small_study(tmp_path, "", gpus=0)
    checkout.env["SLURM_JOB_ID"] = "0"  # Snakemake then drops Slurm's variables
    probes = "results/small/probes/tiny/question"
    options = ["--profile", "slurm", "--slurm-init-seconds-before-status-checks", "25"]
    process = checkout.start(
        probes, "--cores", "2", "--seconds-between-status-checks", "25", *options
    )

    while not (
        waiting := [
            job["id"]
            for job in scheduler_records()
            if job["rule"] == "capture" and job["state"] == "RUNNING"
        ]
    ):
        assert process.poll() is None, process.stdout.read()
        time.sleep(0.2)
    config = tmp_path / "my.yaml"
    config.write_text(config.read_text().replace("max_rank: 4", "max_rank: 2"))
    output = process.communicate(timeout=400)[0]

    assert process.returncode == 0, output[-6000:]
    assert waiting[0] not in {job["id"] for job in scheduler_records()}
    assert np.load(tmp_path / probes / "birth_year.npz")["r2"].shape[1] == 4

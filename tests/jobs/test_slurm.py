"""Jobs that Slurm has forgotten, with stand-ins for its commands. tests/slurm has the real ones."""

import pytest

from numlens.jobs.slurm import Watch

GONE = "echo 'slurm_load_jobs error: Invalid job id specified' >&2; exit 1"


@pytest.mark.parametrize(
    ("squeue", "sacct", "state"),
    [
        (GONE, "echo 'accounting storage is disabled' >&2; exit 1", "COMPLETED"),
        (GONE, "echo COMPLETED", "COMPLETED"),
        (GONE, "echo CANCELLED by 0", "FAILED"),
        ("echo PENDING", "echo FAILED", "PENDING"),
        ("echo 'Unable to contact slurm controller' >&2; exit 1", "true", "RUNNING"),
    ],
)
def test_an_unlisted_job_is_looked_up(tmp_path, monkeypatch, squeue, sacct, state):
    for name, script in {"squeue": squeue, "sacct": sacct}.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    watch = Watch()
    watch.active = ["7", "8"]
    assert watch.settled({"8": "RUNNING"}) == {"7": state, "8": "RUNNING"}


def test_a_preempted_job_fails_only_if_slurm_does_not_requeue_it():
    watch = Watch()
    watch.active = ["7"]
    states = ["PREEMPTED", "PENDING", "PREEMPTED", "PREEMPTED"]
    assert [watch.settled({"7": state})["7"] for state in states] == [*states[:3], "FAILED"]

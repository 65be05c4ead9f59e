"""The command that every rule calls, both on its own and from the warm process."""

import os
import subprocess
import sys
from contextlib import chdir
from pathlib import Path

import pytest

from numlens.jobs import warm
from numlens.jobs.description import Job
from numlens.jobs.fingerprints import code_of
from numlens.store.digests import digest

JOBS = """
import os, time
from contextlib import suppress
from numlens import InputError

def lose_folder(_, output):
    with suppress(OSError):
        output["answers"].parent.rmdir()  # as Snakemake does for a job that failed
    output["answers"].write_text(os.environ["OMP_NUM_THREADS"])

def mendable(_, output):
    raise InputError("Add rows.")

def bug(_, output):
    int("not a number")

def disk_full(_, output):
    with open("/dev/full", "w") as file:
        file.write("replies")

def read_only(_, output):
    raise OSError(30, "Read-only file system", "elsewhere/table.csv")

def with_model(_, output, placement):
    output["answers"].write_text(str(os.getpid()))

def held_up(_, output):
    output["answers"].write_text("stale")
    os.remove(os.environ["NUMLENS_RUN"])  # as the next run does

def edited_meanwhile(_, output):
    output["answers"].write_text("of either table")
    with open("table.csv", "a") as file:
        file.write(",c")

def killed(_, output):
    os.kill(os.getpid(), 9)

def endless(_, output):
    print(os.getpid(), flush=True)
    time.sleep(600)
"""
RUN = "from numlens.jobs.warm import *; start(); print(os.environ[ADDRESS]); input()"


@pytest.fixture
def run(tmp_path):
    """A process that stands for Snakemake, and the socket of its warm process."""
    (tmp_path / "jobs.py").write_text(JOBS)
    options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    env = os.environ | {"PYTHONPATH": str(tmp_path), "TMPDIR": "/tmp"}
    with subprocess.Popen(
        [sys.executable, "-uc", RUN], cwd=tmp_path, env=env, **options
    ) as process:
        process.address = process.stdout.readline().strip()
        yield process
        process.kill()


def start(folder, function, address="", untracked=(), **variables):
    output, reads = {"answers": "answers/answers.txt"}, {"table.csv": digest(["a,b"])}
    (folder / "table.csv").write_text("a,b")
    with chdir(folder):
        Job(
            f"jobs.{function}",
            ".",
            {},
            output,
            {},
            reads,
            code_of(["numlens.errors"]),
            dict(untracked),
        ).save("log")
    command = [sys.executable, "-m", "numlens.jobs", "log"]
    env = os.environ | {warm.ADDRESS: address, "OMP_NUM_THREADS": "3"} | variables
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    return subprocess.Popen(command, cwd=folder, env=env, **options)


@pytest.mark.parametrize("is_warm", [False, True])
def test_only_an_error_that_a_user_can_mend_loses_its_traceback(run, tmp_path, is_warm):
    said = {}
    for function in ("mendable", "bug"):
        process = start(tmp_path, function, run.address * is_warm)
        said[function] = process.communicate()[0]
        assert process.returncode == 1 and not any((tmp_path / "answers").iterdir())
    assert said["mendable"].strip() == "numlens: Add rows."
    assert "Traceback" in said["bug"] and "ValueError" in (tmp_path / "log").read_text()


@pytest.mark.parametrize("is_warm", [False, True])
def test_a_job_saves_its_result_after_empty_folders_are_cleared(run, tmp_path, is_warm):
    assert start(tmp_path, "lose_folder", run.address * is_warm).wait() == 0
    assert [path.read_text() for path in (tmp_path / "answers").iterdir()] == ["3"]


def test_a_killed_job_fails_its_command(run, tmp_path):
    process = start(tmp_path, "killed", run.address)
    assert "was killed" in process.communicate()[0] and process.returncode == 1


@pytest.mark.parametrize("victim", ["command", "run"])
def test_a_job_ends_with_its_command_and_with_the_run(run, tmp_path, victim):
    command = start(tmp_path, "endless", run.address)
    status = Path(f"/proc/{int(command.stdout.readline())}/status")
    assert status.exists() and str(command.pid) not in status.parts

    (run if victim == "run" else command).kill()

    command.communicate(timeout=60)  # the job holds this pipe for as long as it lives
    assert command.returncode != 0


@pytest.mark.parametrize(
    ("function", "message"),
    [
        ("disk_full", "answers/answers.txt: No space left on device. Free some room"),
        ("read_only", "elsewhere/table.csv: Read-only file system. Run in a folder"),
    ],
)
def test_a_fault_of_the_disk_names_a_file(run, tmp_path, function, message):
    said = start(tmp_path, function, run.address).communicate()[0]
    assert message in said and "Traceback" not in said


def test_models_jobs_share_one_process_until_one_fails(run, tmp_path):
    def process_of(function):
        status = start(tmp_path, function, run.address, {"placement": {"gpus": 0}}).wait()
        return None if status else (tmp_path / "answers/answers.txt").read_text()

    first = process_of("with_model")
    assert start(tmp_path, "lose_folder", run.address).wait() == 0
    assert first == process_of("with_model") == process_of("with_model") is not None
    assert process_of("bug") is None
    assert first != process_of("with_model") == process_of("with_model") is not None


def test_a_job_whose_run_has_lost_its_lock_publishes_nothing(run, tmp_path):
    (tmp_path / "lock").touch()
    assert start(tmp_path, "held_up", run.address, NUMLENS_RUN="lock").wait() == 1
    assert not list(tmp_path.glob("answers/[!.]*"))


def test_a_job_whose_table_is_edited_under_it_publishes_nothing(run, tmp_path):
    said = start(tmp_path, "edited_meanwhile").communicate()[0]
    assert "table.csv has changed" in said and not list(tmp_path.glob("answers/[!.]*"))

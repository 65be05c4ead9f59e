"""Killed runs, their jobs, other studies beside them, and what `numlens run` shows of it all."""

import os
import signal
import subprocess
import time
from pathlib import Path

import pytest

from support.checkout import BIN, Checkout

# Stands for a long job: it saves the seed, once the test lets it.
JOB = """
import logging, os, time
from pathlib import Path
from numlens.errors import InputError

def build(_, output, data):
    Path(f"pid {data['seed']}").write_text(str(os.getpid()))
    while not Path(f"go {data['seed']}").exists():
        time.sleep(0.02)
    logging.getLogger("numlens").warning("Few rows.")
    if data["seed"] == 13:
        raise InputError("Add rows,\\nand more rows.")
    if data["seed"] == 14:
        int("a bug")
    for path in output.values():
        path.write_text(str(data["seed"]))
"""


class Runs:
    def __init__(self, folder):
        self.checkout, self.folder, self.processes = Checkout.fresh(folder), folder, []
        (folder / "workflow/numlens/data/jobs.py").write_text(JOB)
        self.checkout.env |= {"NUMLENS_WARM_START": "0", "PYTHONPATH": str(folder / "workflow")}

    def start(self, study, seed, *options, command=("snakemake", "--cores=1")):
        config = ["--configfile", "config/demo.yaml", "--config", f"study={study}", f"seed={seed}"]
        words = [
            BIN / command[0],
            *command[1:],
            f"results/{study}/facts.parquet",
            *options,
            *config,
        ]
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        self.processes.append(
            subprocess.Popen(
                words, cwd=self.folder, env=self.checkout.env, start_new_session=True, **streams
            )
        )
        return self.processes[-1]

    def at_work(self, study, seed, **options):
        process, note = self.start(study, seed, **options), self.folder / f"pid {seed}"
        while not (note.exists() and note.read_text()):
            assert process.poll() is None, process.stdout.read()
            time.sleep(0.02)
        return process, int(note.read_text())

    def finish(self, study, seed, *options, succeeds=True, **how):
        (self.folder / f"go {seed}").touch()
        process = self.start(study, seed, *options, **how)
        output = process.communicate(timeout=120)[0]
        assert (process.returncode == 0) == succeeds, output
        return output


@pytest.fixture
def runs(tmp_path):
    yield (runs := Runs(tmp_path))
    for seed in range(5):
        (tmp_path / f"go {seed}").touch()
    for process in runs.processes:
        process.kill()
        process.communicate()


def test_a_job_that_outlived_its_run_cannot_overwrite_the_next_runs_output(runs):
    process, orphan = runs.at_work("a", 1)
    os.kill(orphan, signal.SIGSTOP)  # so that it wakes after the next run is over
    process.kill()
    process.wait()
    try:
        runs.finish("a", 2)
        (runs.folder / "go 1").touch()
    finally:
        os.kill(orphan, signal.SIGCONT)

    process.communicate(timeout=60)  # the job holds this pipe for as long as it lives
    assert (runs.folder / "results/a/facts.parquet").read_text() == "2"


def test_what_a_job_left_after_a_kill_is_not_taken_for_the_earlier_result(runs):
    runs.finish("a", 1)
    process, _ = runs.at_work("a", 2)
    process.kill()
    (runs.folder / "go 2").touch()
    process.communicate(timeout=60)
    (runs.folder / ".snakemake").rename(runs.folder / "left behind")
    assert (runs.folder / "results/a/facts.parquet").read_text() == "2"

    runs.finish("a", 1)

    assert (runs.folder / "results/a/facts.parquet").read_text() == "1"


@pytest.mark.slow
def test_a_killed_study_resumes_beside_a_live_one_whose_lock_nothing_removes(runs):
    (live, _), (killed, _) = runs.at_work("live", 1), runs.at_work("killed", 2)
    os.killpg(killed.pid, signal.SIGKILL)
    killed.wait()

    runs.finish("killed", 2)
    runs.finish("killed", 2, "--unlock")
    runs.finish("live", 3, "--dry-run")

    assert "is alive" in runs.finish("live", 3, "--unlock", succeeds=False)
    assert "is at work on results/live" in runs.finish("live", 3, succeeds=False)
    (runs.folder / "go 1").touch()
    assert live.wait(60) == 0 and (runs.folder / "results/live/facts.parquet").read_text() == "1"


def test_the_lock_of_a_run_on_another_host_needs_unlock(runs):
    (folder := runs.folder / "results/a/.runs").mkdir(parents=True)
    (folder / "login2.example.org.0").write_text('{"output": ["results/a/facts.parquet"]}')
    assert "A run on login2.example.org" in runs.finish("a", 1, succeeds=False)
    runs.finish("a", 1, "--unlock")
    assert not list(folder.iterdir())


QUIETLY = {"command": ("numlens", "run")}


def test_the_console_is_short_keeps_warnings_and_ends_with_the_cause(runs):
    done = runs.finish("a", 1, **QUIETLY).splitlines()
    mendable, bug = (runs.finish("a", seed, succeeds=False, **QUIETLY) for seed in (13, 14))
    refused = runs.finish("a", -1, succeeds=False, **QUIETLY)

    assert len(done) <= 3 and "Warning: Few rows." in done and "Finished 1 job" in done[-1]
    assert mendable.endswith("build_facts: Add rows,\nand more rows.\n")
    assert "results/a/logs/build_facts.log" in mendable and len(mendable.splitlines()) <= 6
    assert "Traceback" in bug and bug.splitlines()[-1].startswith("ValueError")
    assert (
        refused.strip().startswith("The config needs changing")
        and "seed" in refused.splitlines()[-1]
    )


@pytest.mark.parametrize("send", [os.kill, os.killpg])
@pytest.mark.parametrize(("command", "number"), [("run", signal.SIGTERM), ("demo", signal.SIGINT)])
def test_ctrl_c_or_sigterm_ends_the_run_and_its_jobs(runs, send, command, number):
    runs.checkout.env["NUMLENS_WARM_START"] = str(int(command == "demo"))
    process, job = runs.at_work("a", 1, command=("numlens", command))

    send(process.pid, number)

    output = process.communicate(timeout=60)[0]  # the job would wait for ever
    assert process.returncode != 0 and "Traceback" not in output
    assert output.endswith("The same command goes on from here.\n")
    status = Path(f"/proc/{job}/status")
    assert not status.exists() or "zombie" in status.read_text()


def test_sigterm_ends_plain_snakemake_too(runs):
    process, _ = runs.at_work("a", 1)
    process.terminate()
    process.communicate(timeout=60)  # the job would wait for ever
    assert process.returncode != 0 and not list((runs.folder / "results/a/.runs").iterdir())

"""The private parts of Snakemake and its Slurm plugins that numlens.jobs.patches relies on."""

import base64
import json
import os
import subprocess
import sys
import time

import pytest

from support.checkout import BIN

# Each patched or overridden name, with text that its source must still hold.
RELIED_ON = {
    "snakemake.workflow:Workflow._prepare_dag": ["DAG(", "FilePersistence"],
    "snakemake.workflow:Workflow._build_dag": [],
    "snakemake.dag:DAG.update_needrun": ["self.bfs(self.depending", "is_ancient"],
    "snakemake.dag:DAG.bfs": ["direction, *jobs"],
    "snakemake.persistence.file:FilePersistence.__init__": ["_metadata_path"],
    "snakemake.persistence.file:FilePersistence._fetch_max_len": [],
    "snakemake.persistence.file:FilePersistence._write_record": ["key", "record"],
    "snakemake.persistence.file:FilePersistence._read_record": [],
    "snakemake.persistence.file:FilePersistence._delete_record": [],
    "snakemake.persistence.file:FilePersistence._get_key": [],
    "snakemake.persistence.file:FilePersistence._io_write": ["subject"],
    "snakemake.persistence.file:FilePersistence._read_locks": [],
    "snakemake.persistence.file:FilePersistence.has_metadata": [],
    "snakemake.persistence.file:FilePersistence.code_changed": ["file"],
    "snakemake_executor_plugin_slurm:Executor.run_job": ["set_gres_string("],
    "snakemake_executor_plugin_slurm:Executor.check_active_jobs": ["query_job_status("],
    "snakemake_executor_plugin_slurm:Executor": ["delete_slurm_environment(", "get_min_job_age("],
    "snakemake_executor_plugin_slurm_jobstep:Executor.run_job": ["subprocess.Popen(", "env="],
}


SOURCES = """
import inspect, json, pkgutil, sys, snakemake.api
print(json.dumps({name: inspect.getsource(pkgutil.resolve_name(name)) for name in sys.argv[1:]}))
"""


def test_what_is_patched_is_still_there():
    # In a process of its own, as an earlier test may have applied the patches in this one.
    sources = json.loads(subprocess.check_output([sys.executable, "-c", SOURCES, *RELIED_ON]))

    for name, texts in RELIED_ON.items():
        assert [text for text in texts if text not in sources[name]] == [], name


PATCHED = """
from pathlib import Path
from numlens.jobs.patches import patch_main_process

patch_main_process(workflow, Path("results"), {})

rule copy:
    input: "large"
    output: "results/copy"
    shell: "cp {input} {output}"
"""


def snakemake(folder):
    command = [BIN / "snakemake", "--cores", "1"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stderr


@pytest.fixture
def copied(tmp_path):
    (tmp_path / "Snakefile").write_text(PATCHED)
    (tmp_path / "large").write_bytes(bytes(2 * 10**6))
    snakemake(tmp_path)
    return tmp_path


def test_a_job_that_was_killed_just_after_it_wrote_its_output_runs_again(copied):
    marker = base64.urlsafe_b64encode(b"results/copy").decode()
    (copied / ".snakemake/incomplete" / marker).write_text("{}")

    assert "rule copy" in snakemake(copied)


def test_touching_an_input_of_some_megabytes_reruns_nothing(copied):
    os.utime(copied / "large", (later := time.time() + 5, later))

    assert "Nothing to be done" in snakemake(copied)

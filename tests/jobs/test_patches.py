"""The private parts of Snakemake and its Slurm plugins that numlens.jobs.patches relies on."""

import json
import subprocess
import sys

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

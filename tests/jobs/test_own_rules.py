"""A rule that a user adds, of whose outputs numlens has no record."""

import subprocess

from support.checkout import BIN

SNAKEFILE = """
from pathlib import Path
from numlens.jobs.patches import patch_main_process

patch_main_process(workflow, [Path("results")], {}, lambda plan: None)

rule copy:
    input: "original"
    output: "results/copy"
    shell: "cp {input} {output}"
"""


def test_it_runs_every_time_and_so_is_never_stale(tmp_path):
    (tmp_path / "Snakefile").write_text(SNAKEFILE)
    for text in ("first", "second"):
        (tmp_path / "original").write_text(text)
        subprocess.run(["touch", "-d", "2000-01-01", "original"], cwd=tmp_path, check=True)
        subprocess.run([BIN / "snakemake", "--cores", "1"], cwd=tmp_path, check=True)
        assert (tmp_path / "results/copy").read_text() == text

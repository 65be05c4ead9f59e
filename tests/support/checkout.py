"""A copy of the repository in which to run the workflow as a user does."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import yaml

from numlens.paths import ROOT

BIN = Path(sys.executable).parent
TRACKED = [
    "Snakefile",
    "workflow",
    "config",
    "envs",
    "slurm",
    "pyproject.toml",
    "README.md",
    "LICENSE",
]
MODEL_RULES = {"capture", "answer_fewshot", "answer_ablation", "compare", "intervene", "steer"}
MODEL_RULES |= {"answer_knowledge"}
MODEL_RULES |= {"try_wordings", "try_edit_layers", "capture_names", "try_steering_layers"}


class Checkout:
    def __init__(self, folder):
        self.folder = folder
        # No test may reach a hub, and two threads on small matrices only spin.
        self.env = os.environ | {"HF_HUB_OFFLINE": "1", "OMP_WAIT_POLICY": "passive"}
        self.env.pop("NUMLENS_CONTACT", None)

    @classmethod
    def fresh(cls, folder):
        (folder / "data").mkdir(parents=True)
        for name in [
            *TRACKED,
            "data/sample.csv",
            "data/prompts.csv",
            "data/billing.jsonl",
            "data/ordinary.txt",
            "data/README.md",
        ]:
            (shutil.copytree if (ROOT / name).is_dir() else shutil.copy)(ROOT / name, folder / name)
        return cls(folder)

    def copy(self, folder):
        return Checkout(shutil.copytree(self.folder, folder, symlinks=True))

    def configure(self, **config):
        text = yaml.safe_dump(config, allow_unicode=True, sort_keys=False)
        (self.folder / "my.yaml").write_text(text, encoding="utf-8")

    def start(self, *arguments, configured=True, **options):
        command = [BIN / "snakemake", *arguments, *["--configfile", "my.yaml"] * configured]
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        return subprocess.Popen(command, cwd=self.folder, env=self.env, **streams | options)

    def run(self, *arguments, succeeds=True, **options):
        process = self.start(*arguments, "--cores", "2", "--max-threads", "1", **options)
        output = process.communicate()[0]
        assert (process.returncode == 0) == succeeds, output[-6000:]
        return output

    def dry_run(self, *arguments, **options):
        """Return the jobs that a dry run lists, as (rule, its lines)."""
        output = self.run(*arguments, "--dry-run", **options)
        jobs = re.findall(r"^(?:local)?rule (\w+):\n((?: .*\n)+)", output, re.M)
        assert jobs or "Nothing to be done" in output, output
        return [job for job in jobs if job[0] != "all"]

    def plan(self, *arguments, **options):
        """Return those jobs as (rule, wildcards)."""
        jobs = self.dry_run(*arguments, **options)
        return [(rule, "".join(re.findall(r"wildcards: (.*)", lines))) for rule, lines in jobs]

    def table(self, name, study="small"):
        return pd.read_csv(self.folder / "results" / study / "tables" / f"{name}.csv")


def audit(folder, *arguments):
    env = os.environ | {"HF_HUB_OFFLINE": "1", "OMP_WAIT_POLICY": "passive"}
    command = [BIN / "numlens", "audit", *arguments, "--max-threads", "1"]
    return subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True)

"""The `numlens` command: the workflow from an installed package, in any folder."""

import argparse
import os
import sys
import tempfile
from pathlib import Path

from numlens.cli import audit, cache, demo, doctor, export, init, plan, workflow
from numlens.errors import InputError

USAGE = """\
numlens demo [FILE ...] [snakemake options]     run the demo into results/demo/
numlens audit MODEL PROMPTS [options]           audit a table of prompts into results/audit/
numlens init                                    write a starter config, table and Slurm profile
numlens run [FILE ...] [snakemake options]      run a study: numlens run --configfile study.yaml
numlens plan [--configfile FILE] [--json]       what a study would ask of its models, and how long
numlens doctor [--configfile F] [--profile P]   check all that a long run will need
numlens export STUDY [--output FILE]            one archive of a finished study, to hand on
numlens cache [--clear]                         the size of the models' saved replies
numlens check-endpoint [URL] [--contact TEXT]   test a SPARQL endpoint on well-known facts\
"""


def main() -> int:
    commands = {
        "demo": demo.main,
        "audit": audit.main,
        "init": init.main,
        "run": workflow.exec_snakemake,
        "plan": plan.main,
        "doctor": doctor.main,
        "export": export.main,
        "cache": cache.main,
        "check-endpoint": _check_endpoint,
    }
    parser = argparse.ArgumentParser(usage=USAGE.replace("\n", "\n" + " " * len("usage: ")))
    parser.add_argument("command", choices=commands)
    command = parser.parse_args(sys.argv[1:2]).command
    _find_a_cache_folder()
    try:
        return commands[command](sys.argv[2:])
    except InputError as error:
        sys.exit(str(error))


def _check_endpoint(arguments: list[str]) -> int:
    from numlens.data.wikidata.endpoint import main as check  # pandas is slow to import

    return check(arguments)


def _find_a_cache_folder() -> None:
    """Keep caches in the working directory if home is read-only, as in many containers."""
    usual = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    try:
        (usual / "snakemake").mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=usual / "snakemake").close()
    except OSError:
        if os.access(usual / "huggingface", os.R_OK):  # models that are there can still be read
            os.environ.setdefault("HF_HOME", str(usual / "huggingface"))
        os.environ["XDG_CACHE_HOME"] = str(Path(".snakemake/cache").absolute())
        os.environ.setdefault("MPLCONFIGDIR", str(Path(".snakemake/cache/matplotlib").absolute()))

"""The `numlens` command: the workflow from an installed package, in any folder."""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from numlens.errors import InputError
from numlens.jobs.logs import QUIET
from numlens.paths import ROOT, SAMPLE
from numlens.store import replies

USAGE = """\
numlens demo [FILE ...] [snakemake options]     run the demo into results/demo/
numlens audit MODEL PROMPTS [options]           audit a table of prompts into results/audit/
numlens init                                    write a starter config, table and Slurm profile
numlens run [FILE ...] [snakemake options]      run a study: numlens run --configfile study.yaml
numlens plan [--configfile FILE] [--json]       what a study would ask of its models, and how long
numlens doctor [--configfile F] [--profile P]   check all that a long run will need
numlens cache [--clear]                         the size of the models' saved replies
numlens check-endpoint [URL] [--contact TEXT]   test a SPARQL endpoint on well-known facts\
"""
# Snakemake's options with which no job runs.
CHANGING_NOTHING = {"-n", "--dry-run", "--dryrun", "--unlock", "--summary", "--dag", "--rulegraph"}
STARTER_FILES = {
    "study.yaml": ROOT / "config" / "starter.yaml",
    "entities.csv": SAMPLE,
    "entities-credits.md": ROOT / "data" / "README.md",
    "slurm/config.yaml": ROOT / "slurm" / "config.yaml",
    "slurm/site.yaml": ROOT / "slurm" / "site.yaml",
}


def main() -> int:
    commands = {"demo": demo, "init": init, "run": run, "plan": plan, "cache": cache}
    commands |= {"audit": audit, "doctor": doctor, "check-endpoint": check_endpoint}
    parser = argparse.ArgumentParser(usage=USAGE.replace("\n", "\n" + " " * len("usage: ")))
    parser.add_argument("command", choices=commands)
    command = parser.parse_args(sys.argv[1:2]).command
    _find_a_cache_folder()
    try:
        return commands[command](sys.argv[2:])
    except InputError as error:
        sys.exit(str(error))


def run(arguments: list[str]) -> int:
    """Become Snakemake, so that signals and the exit status are its own."""
    sys.stdout.flush()
    os.execve(sys.executable, _snakemake(arguments), _environment())


def demo(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("--configfile", "--configfiles", nargs="+", default=[])
    overlays, others = parser.parse_known_args(arguments)
    files = [str(ROOT / "config" / "demo.yaml"), *overlays.configfile]
    return run([*others, "--configfile", *files])


def audit(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="numlens audit", allow_abbrev=False, epilog="Any other option goes to Snakemake."
    )
    parser.add_argument("model", metavar="MODEL", help="a hub name, a folder or a catalog entry")
    parser.add_argument(
        "prompts", metavar="PROMPTS", help="a table, or `sample` for the bundled one"
    )
    parser.add_argument("--name", default="audit", help="write to results/NAME/")
    parser.add_argument("--locate", action="store_true", help="also find the layers and heads")
    parser.add_argument("--repair", action="store_true", help="also make and test repairs")
    parser.add_argument(
        "--chat",
        action=argparse.BooleanOptionalAction,
        help="use the chat template for every prompt, or for none",
    )
    parser.add_argument(
        "--reasoning", type=int, default=0, metavar="TOKENS", help="let it think first"
    )
    parser.add_argument("--questions", type=int, metavar="N", help="use at most this many prompts")
    parser.add_argument(
        "--gpus", type=int, metavar="N", help="by default, 1 if this machine has any"
    )
    parser.add_argument(
        "--configfile", "--configfiles", nargs="+", default=[], help="further settings"
    )
    parser.add_argument("--directory", "-d", type=Path, help="put results/ in this folder")
    parsed, others = parser.parse_known_args(arguments)
    options = vars(parsed)
    files, directory = list(map(Path, options.pop("configfile"))), options.pop("directory")
    if directory:  # the paths that were typed start from here
        files = [path.absolute() for path in files]
        for key in ("model", "prompts"):
            if Path(options[key]).exists():
                options[key] = str(Path(options[key]).absolute())
        directory.mkdir(parents=True, exist_ok=True)
        os.chdir(directory)
    _require_writable()
    from numlens.study import audits
    from numlens.study.config import study_from

    files = [audits.write_config(audits.AuditOptions(**options)), *files]
    if not CHANGING_NOTHING & set(others) and (moved := audits.claim_folder(study_from(files))):
        print(f"The earlier audit, of another model or other prompts, is now in {moved}.")
    return run([*others, "--configfile", *map(str, files)])


def init(arguments: list[str]) -> int:
    argparse.ArgumentParser(prog="numlens init").parse_args(arguments)
    for name, original in STARTER_FILES.items():
        path = Path(name)
        if path.exists():
            print(f"Kept {path}")
        else:
            path.parent.mkdir(exist_ok=True)
            shutil.copyfile(original, path)
            print(f"Wrote {path}")
    print("Next: numlens run --configfile study.yaml")
    print("It writes results/<study>/report.html, with figures and tables beside it.")
    return 0


def plan(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="numlens plan")
    parser.add_argument("targets", nargs="*", metavar="FILE", help="by default, the whole study")
    parser.add_argument("--configfile", "--configfiles", nargs="+", type=Path, default=[])
    parser.add_argument("--json", action="store_true", help="print a list of records")
    options = parser.parse_args(arguments)
    _require_writable()
    from numlens.study import plan_table, planning  # Snakemake is slow to import

    jobs = planning.plan(options.configfile, options.targets)
    print(plan_table.as_json(jobs) if options.json else plan_table.as_text(jobs))
    return 0


def doctor(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="numlens doctor")
    parser.add_argument("--configfile", "--configfiles", nargs="+", type=Path, default=[])
    parser.add_argument("--profile", help="also check the cluster, and send it one tiny GPU job")
    options = parser.parse_args(arguments)
    from numlens.study.doctor import checks

    def submit(target: str) -> subprocess.CompletedProcess[str]:
        print("      Sending a GPU job, which may wait in the queue.", flush=True)
        words = [target, "--force", "--profile", options.profile, "--retries", "0"]
        words += ["--configfile", *map(str, options.configfile)] if options.configfile else []
        return subprocess.run(_snakemake(words), env=_environment(), capture_output=True, text=True)

    sound = True
    for subject, faults, note in checks(options.configfile, submit if options.profile else None):
        lines = [f"FAULT {subject}: {fault.removeprefix(f'{subject}: ')}" for fault in faults]
        print("\n".join(lines) or f"ok    {subject}{': ' * bool(note)}{note}", flush=True)
        sound &= not faults
    return 0 if sound else 1


def cache(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="numlens cache")
    parser.add_argument("--clear", action="store_true", help="delete it; studies keep their files")
    clear, size = parser.parse_args(arguments).clear, f"{replies.size(replies.CACHE) / 1e6:,.1f} MB"
    if clear:
        replies.trim(replies.CACHE, -1)
    print(
        f"Freed {size}."
        if clear
        else f"{replies.CACHE} takes {size} beside the studies' own files."
    )
    return 0


def check_endpoint(arguments: list[str]) -> int:
    from numlens.data.wikidata.endpoint import main as check  # pandas is slow to import

    return check(arguments)


def _snakemake(arguments: list[str]) -> list[str]:
    _require_writable()
    # A later --cores wins, and the option after it keeps a target from being read as its value.
    options = ["--cores", "all", "--rerun-incomplete", "--snakefile", str(ROOT / "Snakefile")]
    return [sys.executable, "-m", "snakemake", *options, *arguments]


def _require_writable() -> None:
    if not os.access(Path(), os.W_OK):  # Snakemake would end in a traceback
        sys.exit(f"{Path.cwd()} is read-only. Run in a folder that you can write to.")


def _find_a_cache_folder() -> None:
    """Where the home folder is read-only, as in many containers, keep caches in this one."""
    usual = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    try:
        (usual / "snakemake").mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=usual / "snakemake").close()
    except OSError:
        if os.access(usual / "huggingface", os.R_OK):  # models that are there can still be read
            os.environ.setdefault("HF_HOME", str(usual / "huggingface"))
        os.environ["XDG_CACHE_HOME"] = str(Path(".snakemake/cache").absolute())
        os.environ.setdefault("MPLCONFIGDIR", str(Path(".snakemake/cache/matplotlib").absolute()))


def _environment() -> dict[str, str]:
    """Put this environment's programs first, as activating it would."""
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", os.defpath)])
    return os.environ | {"PATH": path, QUIET: "1"}

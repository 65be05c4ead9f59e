"""Run `numlens` in a fork of a process that has every library loaded, and so in seconds.

Snakemake plans and schedules as ever. Each job is forked too, where a shell would start Python.
"""

import importlib
import multiprocessing
import os
import pkgutil
import shlex
import signal
import sys
import tempfile
from contextlib import nullcontext
from pathlib import Path
from types import SimpleNamespace
from typing import NamedTuple

FORKS = multiprocessing.get_context("forkserver")
FORKS.set_forkserver_preload(["support.preloaded"])
ENVIRONMENT = {"HF_HUB_OFFLINE": "1", "NUMLENS_WARM_START": "0", "OMP_NUM_THREADS": "1"}


class Done(NamedTuple):
    status: int
    said: str  # both streams


def start(folder, *words, env=(), kill_at=None, around_jobs=nullcontext):
    """Return a function that waits for the command, with its `process` as an attribute.

    With `kill_at`, the run is killed when its jobs have renamed that many files into place.
    `around_jobs` makes a context manager for each job to run in.
    """
    output = tempfile.NamedTemporaryFile("r", errors="replace")  # noqa: SIM115
    environment = {k: v for k, v in os.environ.items() if k != "NUMLENS_RUN"} | ENVIRONMENT
    how = environment | dict(env), output.name, kill_at, around_jobs
    process = FORKS.Process(target=_command, args=(folder, list(map(str, words)), *how))
    # The server of forks is not given this process's path.
    before = os.environ.get("PYTHONPATH")
    os.environ["PYTHONPATH"] = os.pathsep.join(
        filter(None, [str(Path(__file__).parents[1]), before])
    )
    try:
        process.start()
    finally:
        os.environ.pop("PYTHONPATH")
        os.environ.update({"PYTHONPATH": before} if before else {})

    def wait():
        process.join()
        with output:
            return Done(process.exitcode, output.read())

    wait.process = process
    return wait


def numlens(folder, *words, status=0, **options):
    """Return what the command says, once it has ended with this `status`, or with any for None."""
    done = start(folder, *words, **options)()
    assert status in (None, done.status), done.said[-6000:]
    return done.said if status is not None else done


def _command(folder, words, environment, output, kill_at, around_jobs):
    from numlens import cli
    from numlens.cli import demo, workflow

    os.setsid()
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    with Path(output).open("a") as file:
        for stream in (1, 2):
            os.dup2(file.fileno(), stream)
    renames = multiprocessing.get_context("fork").Value("i", 0, lock=False)

    def job(command, **_):
        arguments = shlex.split(command.partition(" -m numlens.jobs ")[2])
        sys.stdout.flush()
        if not (child := os.fork()):
            _job(arguments, renames, kill_at, around_jobs)
        return SimpleNamespace(wait=lambda: os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))

    shell = importlib.import_module("snakemake.shell")
    shell.sp = SimpleNamespace(**vars(shell.sp) | {"Popen": job})
    workflow.exec_snakemake = demo.exec_snakemake = workflow.run_snakemake
    one_at_a_time = ["--cores", "1"] if words[0] in ("run", "audit") else []
    sys.argv = ["numlens", *words, *one_at_a_time]
    sys.exit(cli.main())


def _job(arguments, renames, kill_at, around_jobs):
    from numlens.jobs import runner

    def counted(rename):
        def renamed(*arguments, **options):
            rename(*arguments, **options)
            renames.value += 1
            if renames.value == kill_at:
                os.killpg(0, signal.SIGKILL)

        return renamed

    status = 1
    try:
        os.rename, os.replace = counted(os.rename), counted(os.replace)
        with around_jobs():
            status = runner.main(*arguments)
    finally:
        os._exit(status)


def preload():
    os.environ.update(ENVIRONMENT)
    import numlens

    ours = [module.name for module in pkgutil.walk_packages(numlens.__path__, "numlens.")]
    theirs = ["snakemake.cli", "transformers.models.llama.modeling_llama", "peft", "pingouin"]
    theirs += ["matplotlib.backends.backend_pdf", "pyarrow.parquet", "plotly.offline"]
    for name in [*theirs, *ours]:
        importlib.import_module(name)
    sys.modules["numlens.jobs.fingerprints"].code_digest(ours)  # parsed once for all runs

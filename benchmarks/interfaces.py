"""The demo's capture through each interface: the command, plain Snakemake and Python."""

import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from numlens.paths import ROOT
from numlens.store.activations import Activations
from reruns import RESULTS, Demo
from timing import Row, ratio
from workflow_runs import seconds_of
from workload import MODELS

STATES = f"{RESULTS}/activations/smollm2-135m/question"
SCRIPT = f"""
import numpy, pandas
from numlens.lm import load_model
texts = pandas.read_parquet("{STATES}/index.parquet")["text"].tolist()
numpy.save("states.npy", load_model("{MODELS["135M"]}").capture(texts))
"""
# A notebook has none of the allocator's settings that a run makes for itself.
AS_IN_A_NOTEBOOK = [
    "-uTHP_MEM_ALLOC_ENABLE",
    "-uMALLOC_MMAP_THRESHOLD_",
    "-uMALLOC_TRIM_THRESHOLD_",
]


def interfaces() -> Iterator[Row]:
    snakemake = [sys.executable, "-m", "snakemake", STATES, "--cores", "all"]
    snakemake += ["-s", f"{ROOT}/Snakefile", "--configfile", f"{ROOT}/config/demo.yaml"]
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "run")
        run, plain = Demo(folder).run([STATES]), seconds_of(snakemake, Path(scratch, "plain"))
        python = seconds_of(["env", *AS_IN_A_NOTEBOOK, sys.executable, "-c", SCRIPT], folder)
        saved, states = Activations(folder / STATES), np.load(folder / "states.npy")
        np.testing.assert_allclose(states[:, 15], saved.layer(15), rtol=1e-3, atol=1e-2)
    work = f"Capture of {len(states):,} prompts from Python, with its start"
    yield ratio(work, "`numlens run`", python, run)
    yield ratio("The same by `snakemake`", "`numlens run`", plain, run)

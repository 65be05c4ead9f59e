# Snakemake puts this file's folder on the import path, so a clone runs its own code.
import os
import sys
from functools import cache, partial

from snakemake.exceptions import WorkflowError
from snakemake.utils import min_version

from numlens.errors import InputError
from numlens.jobs import patches, warm
from numlens.jobs.ownership import config_of_the_run, lock_lost
from numlens.jobs.watching import Run
from numlens.paths import DEFAULTS
from numlens.study import costs, runs, served_runs
from numlens.study.config import Study, load_study
from numlens.study.resources import Site

min_version("9.27")

# Beside other work, a thread that spins for long takes the core from the one that it waits for.
if "OMP_WAIT_POLICY" not in os.environ:
    os.environ.setdefault("GOMP_SPINCOUNT", "5000")
    os.environ.setdefault("KMP_BLOCKTIME", "0")
os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "16")
# Torch then asks for huge pages, and a large new tensor is ready six times as soon.
if sys.platform == "linux":
    os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")
    # In glibc's heap such tensors leave gaps that add up to gigabytes, so each is mapped alone.
    os.environ.setdefault("MALLOC_MMAP_THRESHOLD_", str(2 * 2**20))
    os.environ.setdefault("MALLOC_TRIM_THRESHOLD_", str(256 * 2**20))

THIS_RUN = Run(workflow)
if not workflow.is_main_process and lock_lost():  # before it deletes an output that is now another run's
    raise WorkflowError("The run that submitted this job has ended.")


configfile: str(DEFAULTS)


try:
    if workflow.is_main_process:
        STUDY = load_study(config, workflow.configfiles)
    else:
        STUDY = Study(config_of_the_run() or config)
    SITE = Site.read()
except InputError as error:
    raise WorkflowError(str(error)) from None

# Snakemake names the targets only after it has read this file.
STUDY.run_id = cache(lambda: served_runs.run_id(STUDY, workflow.dag_settings.targets))
IN_CONDA = any(m.name == "CONDA" for m in workflow.deployment_settings.deployment_method)


def begin(plan):
    runs.begin(STUDY, plan, workflow.dag_settings.targets, SITE, cluster=workflow.non_local_exec)


if workflow.is_main_process:
    FOLDERS = [Path(study.results) for study in (STUDY, *STUDY.children.values())]
    patches.patch_main_process(workflow, FOLDERS, STUDY.without_contact(), begin)
else:
    patches.patch_cluster_job()


pathvars:
    results=STUDY.results,
    logs=f"{STUDY.results}/logs",


onstart:
    if not (IN_CONDA or workflow.non_local_exec):
        warm.start()
    THIS_RUN.start(partial(costs.guess_seconds, STUDY, workflow.resource_settings.cores or 1))


onsuccess:
    runs.finish(STUDY)


include: "rules/study.smk"


for prefix, child in STUDY.children.items():

    module:
        name:
            prefix
        snakefile:
            "rules/child.smk"
        config:
            dict(study=lambda child=child: (child, SITE, IN_CONDA))
        pathvars:
            results=child.results,
            logs=f"{child.results}/logs",

    use rule * from prefix as prefix*

# Snakemake puts this file's folder on the import path, so a clone runs its own code.
from functools import partial

from snakemake.exceptions import WorkflowError
from snakemake.utils import min_version

from numlens.paths import DEFAULTS, PACKAGE, ROOT
from numlens.study import catalog, designs
from numlens.study.config import load_study
from numlens.study.fingerprints import folder_digest
from numlens.study.launch import Launcher
from numlens.study.preflight import preflight
from numlens.study.recovery import resume_after_kill
from numlens.study.resources import Site

min_version("9.27")


configfile: str(DEFAULTS)


try:
    STUDY = load_study(config, workflow.configfiles)
    SITE = Site.read()
except ValueError as error:
    raise WorkflowError(str(error)) from None

MODELS = STUDY["models"]
RESAMPLING = dict(draws=STUDY["statistics"]["bootstrap"], seed=STUDY["seed"])
ENV = str(ROOT / "envs/numlens.yaml")
IN_CONDA = any(m.name == "CONDA" for m in workflow.deployment_settings.deployment_method)
step = Launcher(in_conda=IN_CONDA).step
model_step = partial(step, model=STUDY.model_settings, untracked=dict(placement=STUDY.model_placement))

# Without a cap, Snakemake would start every GPU job at once. The Slurm profile raises it.
if "gpu" not in workflow.global_resources:
    workflow.register_resource("gpu", 1)

if workflow.is_main_process:
    resume_after_kill(workflow)


pathvars:
    results="results/{study}".format(**STUDY.settings),
    logs="results/{study}/logs".format(**STUDY.settings),


onstart:
    problems = preflight(STUDY, workflow.dag.needrun_jobs(), cluster=workflow.non_local_exec)
    if problems:
        raise WorkflowError(problems)


wildcard_constraints:
    model="[^/]+",
    setting="question|isolated",


include: "rules/data.smk"
include: "rules/models.smk"
include: "rules/probing.smk"
include: "rules/controls.smk"
include: "rules/fewshot.smk"
include: "rules/comparison.smk"
include: "rules/steering.smk"
include: "rules/publish.smk"
include: "rules/report.smk"

# All the rules of STUDY.
from functools import partial

from numlens.jobs.launch import RUN, Launcher, default_log
from numlens.paths import ROOT
from numlens.study import catalog
from numlens.study.experiments import EXPERIMENTS
from numlens.vocabulary import Labels

CONFIG = STUDY.config
MODELS, PROBES, RESULTS = CONFIG.models, CONFIG.probes, STUDY.results
RESAMPLING = dict(draws=CONFIG.statistics.bootstrap, seed=CONFIG.seed)
ENV = str(ROOT / "envs/numlens.yaml")
job = Launcher(RESULTS, in_conda=IN_CONDA).job
model_job = partial(job, model=STUDY.model_settings, untracked=dict(placement=STUDY.model_placement))


wildcard_constraints:
    model="[^/]+",
    audited="[^/]+",
    setting="question|isolated",
    about="[a-z]+",


rule job:
    """A template: the environment and the command that every rule shares."""
    conda:
        ENV
    shell:
        RUN


use rule job as cpu_job with:
    """A template for a rule that computes on a cluster's CPUs."""
    resources:
        **SITE.cpu_job(),


use rule job as model_job with:
    """A template for a rule that loads a model."""
    threads: 8
    resources:
        **SITE.model_job(STUDY),


include: "data.smk"
include: "models.smk"


for experiment in EXPERIMENTS:

    include: f"{experiment}.smk"


include: "shards.smk"
include: "publish.smk"
include: "report.smk"


for each in workflow.rules:
    if not each.log:
        each.log_modifier = workflow.modifier.path_modifier
        each.set_log(default_log(each))

# All the rules of STUDY.
from functools import partial

from numlens.jobs.launch import RUN, Launcher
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


include: "data.smk"
include: "models.smk"


for experiment in EXPERIMENTS:

    include: f"{experiment}.smk"


include: "shards.smk"
include: "publish.smk"
include: "report.smk"

"""`numlens doctor`: all that a long run will need, with a remedy for each fault."""

import re
import shlex
import shutil
import subprocess
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from numlens.errors import InputError
from numlens.lm.local import hub
from numlens.store.records import read_record
from numlens.study import catalog, preflight
from numlens.study.config import Study, study_from
from numlens.study.resources import SITE_FILE, Site
from snakemake_logger_plugin_numlens import job_logs

Submit = Callable[[str], subprocess.CompletedProcess[str]]  # makes a target, through the profile


class Check(NamedTuple):
    subject: str
    faults: list[str]
    note: str = ""


def checks(configfiles: Sequence[Path], submit: Submit | None) -> Iterator[Check]:
    try:
        study, site = study_from(configfiles), Site.read()
    except InputError as error:
        yield Check("config", [str(error)])
        return
    yield Check("config", [], f"the study {study.config.study}")
    yield _torch()
    for name in study.local_models:
        faults = [*preflight.model_problems(study, name)]
        yield Check(
            name, [*faults, *preflight.gpu_problems(study, name, site, cluster=bool(submit))]
        )
    jobs = [job for experiment in catalog.selected(study).values() for job in experiment.model_jobs]
    if "capture" in jobs:  # once for each setting
        jobs += ["capture"] * (len(study.settings["probes"]["settings"]) - 1)
    jobs.append("fetch_model")
    faults = list(preflight.disk_problems(study, dict.fromkeys(study.local_models, jobs)))
    yield Check("disk", faults, f"{shutil.disk_usage(Path()).free / 1e9:,.0f} GB free here")
    if "wikidata" in study.sources:
        yield Check("crawler's contact", list(preflight.contact_problems(study)))
    if submit or (shutil.which("sbatch") and site != Site()):
        queues = [_queue(site, gpu=False), _queue(site, gpu=True)]
        yield from queues
        if submit and not queues[1].faults:
            yield _gpu_job(study, submit)


def _torch() -> Check:
    from numlens.lm.local.health import torch_problem

    driver = re.search(r"CUDA Version\s*: *([\d.]+)", preflight.ask_driver())
    problem = torch_problem(driver[1] if driver else None)
    note = f"the driver runs CUDA {driver[1]}" if driver else "this machine has no GPU driver"
    return Check("torch", [problem] if problem else [], note)


def _queue(site: Site, *, gpu: bool) -> Check:
    """Have Slurm itself judge the partition, account, QOS and constraint, without submitting."""
    subject, place = f"Slurm, a {'GPU' if gpu else 'CPU'} job", site.placed(gpu=gpu)
    if not shutil.which("sbatch"):
        return Check(subject, ["There is no sbatch here. Run this on the cluster's login node."])
    flags = shlex.split(place.pop("slurm_extra") or "")
    flags += [f"--{key.removeprefix('slurm_')}={value}" for key, value in place.items() if value]
    if gpu:
        style = "--gres=gpu:" if site.gpu_style == "gres" else "--gpus="
        flags.append(style + ":".join(filter(None, [site.gpu_model, "1"])))
    command = ["sbatch", "--test-only", "--nodes=1", "--time=5", *flags, "--wrap=true"]
    done = subprocess.run(command, capture_output=True, text=True)
    fault = (
        f"{' '.join(done.stderr.split())}. It was asked for {' '.join(flags) or 'the defaults'}. "
        f"Correct {SITE_FILE}: `sinfo -o '%P %G %f'` lists partitions, GPUs and features."
    )
    return Check(subject, [fault] if done.returncode else [], " ".join(flags))


def _gpu_job(study: Study, submit: Submit) -> Check:
    results = Path("results", study.config.study)
    hub.cache_folder().mkdir(parents=True, exist_ok=True)
    done = submit(str(results / "doctor/gpu.json"))
    if done.returncode:
        return Check(
            "a job on a GPU",
            [job_logs.cause(str(results / "logs/try_gpu.log")) or done.stderr.strip()],
        )
    card = read_record(results / "doctor/gpu.json")
    return Check(
        "a job on a GPU", [], f"{card['name']}, {card['bytes'] / 2**30:.0f} GB, ran a tiny model"
    )

"""A plan, as a table for people or as JSON."""

import json
from collections.abc import Sequence
from dataclasses import asdict

from tabulate import tabulate

from numlens.study.planning import Planned
from snakemake_logger_plugin_numlens.time_left import duration

HEADER = ["Model", "Job", "Requests", "Tokens", "Disk", "GPU memory", "Time", ""]


def as_json(jobs: Sequence[Planned]) -> str:
    return json.dumps(list(map(asdict, jobs)), indent=2)


def as_text(jobs: Sequence[Planned]) -> str:
    rows = []
    for job in sorted(jobs, key=lambda job: (not job.model, job.variant or "", job.model)):
        name = f"{job.job} {job.setting or ''}" + (f" [{job.variant}]" if job.variant else "")
        rows.append([job.model, name, *_cells([job]), "done" if job.up_to_date else ""])
    rows.append(["Total", "", *_cells(jobs), ""])
    table = tabulate(rows, HEADER, colalign=["left"] * 2 + ["right"] * 5, disable_numparse=True)
    note = "These are estimates. They leave out what the cache saves, and a cluster's queue."
    disk, downloads = (
        _size(sum(getattr(job, name) for job in jobs)) for name in ("disk_bytes", "download_bytes")
    )
    hours = sum(job.gpus * job.seconds for job in jobs) / 3600
    totals = f"In all: {disk} of disk, {downloads} of weights to download, {hours:,.1f} GPU hours."
    return f"{table}\n\n{note}\n{totals}"


def _cells(jobs: Sequence[Planned]) -> list[str]:
    def total(name: str) -> int:
        return sum(getattr(job, name) for job in jobs)

    counts = [f"{total(name):,}" for name in ("requests", "tokens")]
    gpu = max(job.gpu_bytes for job in jobs)
    return [
        *counts,
        _size(total("disk_bytes")),
        _size(gpu) if gpu else "",
        duration(total("seconds")),
    ]


def _size(count: int) -> str:
    return f"{count / 1e9:,.1f} GB" if count >= 1e9 else f"{count / 1e6:.1f} MB"

"""The results of earlier settings: none passes as current, and none is lost."""

import shutil
from collections.abc import Container, Iterator
from datetime import datetime
from pathlib import Path
from typing import Any

from numlens.jobs.patches import follow_from
from numlens.store import outdated
from numlens.study import catalog
from numlens.study.config import Study

EARLIER = "earlier"  # in a study's folder
# The outputs that `open_study` shows.
OPENED = ["tables/[!.]*", "directions/[!.]*", "detectors/[!.]*"]
OPENED += ["probes/*/[!.]*", "activations/*/[!.]*"]


def put_aside(study: Study, workflow: Any) -> None:
    """Deal with the study's leftovers, and with its sweep's. Call it as a run starts."""
    replaced = {Path(path) for job in workflow.dag.needrun_jobs() for path in job.output}
    in_use = {Path(path) for job in workflow.dag.jobs for path in job.output}
    for member in (study, *study.children.values()):
        folder = Path(member.results)
        _copy_products(member, replaced)
        if folder / "config.yaml" in replaced:
            for path in set(_dropped(member)) - in_use:
                path.replace(_earlier_place(path, folder))
                outdated.unmark([path])
        opened = (path for pattern in OPENED for path in folder.glob(pattern))
        outdated.mark(follow_from(workflow, opened))


def _copy_products(study: Study, replaced: Container[Path]) -> None:
    """Keep a copy of each trained adapter that the run is about to replace."""
    for product in catalog.products(study):
        path = Path(product.replace("<results>", study.results))
        if path in replaced and path.exists():
            shutil.copytree(path, _earlier_place(path, Path(study.results)), dirs_exist_ok=True)


def _dropped(study: Study) -> Iterator[Path]:
    """Yield the saved tables and figures that the config no longer asks for."""
    wanted = {
        "tables": catalog.tables(study),
        "figures": catalog.figures(study),
        "latex": catalog.latex_tables(study),
    }
    for kind, names in wanted.items():
        saved = Path(study.results, kind).glob("[!.]*")
        yield from (path for path in saved if path.is_file() and path.stem not in names)


def _earlier_place(path: Path, folder: Path) -> Path:
    """Return where an output goes. Its time is in the name, so that none replaces another."""
    name = f"{path.stem}-{time_stamp(path)}{path.suffix}"
    place = folder / EARLIER / path.relative_to(folder).with_name(name)
    place.parent.mkdir(parents=True, exist_ok=True)
    return place


def time_stamp(path: Path) -> str:
    """Return when a file was last changed, as a name for a folder."""
    return datetime.fromtimestamp(path.stat().st_mtime).strftime("%Y-%m-%d-%H%M%S")

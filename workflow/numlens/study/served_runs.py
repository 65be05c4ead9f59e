"""Which run a server's replies belong to.

The same name can hide new weights tomorrow. So a run that finished leaves no reply for the next
one, which asks afresh, and only an unfinished one is resumed.
"""

import logging
import shutil
import time
import uuid
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Any

from numlens.paths import RUN_REPLIES
from numlens.store.records import read_record
from numlens.study.catalog import MODEL_JOBS
from numlens.study.config import Study

logger = logging.getLogger(__name__)

RESUMABLE_SECONDS = 24 * 3600  # since its last reply
REDRAWN = (".pdf", ".png", ".tex")  # targets that are no reason to ask again


def run_id(study: Study, targets: Collection[str]) -> str:
    """Return the id of the unfinished run, or of the last if only redrawing, or else a new one."""
    if unfinished := _unfinished(Path(study.results, RUN_REPLIES)):
        return unfinished
    return _redrawn_id(study, targets) or f"run-{uuid.uuid4().hex[:12]}"


def only_redraws(study: Study, targets: Collection[str]) -> bool:
    """Say whether the targets are to be drawn from the answers that a server gave before."""
    return not _unfinished(Path(study.results, RUN_REPLIES)) and bool(_redrawn_id(study, targets))


def _redrawn_id(study: Study, targets: Collection[str]) -> str | None:
    if not (targets and all(target.endswith(REDRAWN) for target in targets)):
        return None
    paths = (Path(study.results, "models", f"{name}.json") for name in _served(study))
    pins = (read_record(path, "pin") for path in paths if path.exists())
    return next((pin["revision"] for pin in pins if pin.get("stated") is False), None)


def _served(study: Study) -> list[str]:
    return [name for name in study.config.models if study.config.model_catalog[name].endpoint]


def _unfinished(folder: Path) -> str | None:
    if not (folder / "id").exists():
        return None
    last = max(path.stat().st_mtime for path in folder.rglob("*"))
    return (folder / "id").read_text() if time.time() - last < RESUMABLE_SECONDS else None


def redraw_problem(study: Study, jobs: Iterable[Any]) -> str | None:
    """Return why these jobs are no redraw: today's answers would be mixed with the last run's."""
    for job in jobs:
        owner, rule = study.owner(job.rule.name)
        if rule in MODEL_JOBS and (model := job.wildcards.get("model")) in _served(owner):
            return (
                f"These files need new answers from {model}, whose server may have changed since "
                "the others. Run the same command without naming any file, to ask it afresh."
            )
    return None


def begin(study: Study) -> None:
    if _served(study):
        (folder := Path(study.results, RUN_REPLIES)).mkdir(parents=True, exist_ok=True)
        if any(folder.glob("replies-*")) and _unfinished(folder) == study.run_id():
            logger.warning(
                "Resuming an unfinished run, with the replies that it has. If the server has "
                "changed since, stop and delete %s.",
                folder,
            )
        (folder / "id").write_text(study.run_id())


def finish(study: Study) -> None:
    for member in (study, *study.children.values()):
        shutil.rmtree(Path(member.results, RUN_REPLIES), ignore_errors=True)

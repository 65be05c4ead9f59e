"""Which run a server's replies belong to.

The same name can hide new weights tomorrow. So a run that finished leaves no reply for the next
one, which asks afresh, and only an unfinished one is resumed.
"""

import logging
import shutil
import time
import uuid
from collections.abc import Iterable
from pathlib import Path

from numlens.paths import RUN_REPLIES
from numlens.store.records import read_record
from numlens.study.config import Study

logger = logging.getLogger(__name__)

RESUMABLE_SECONDS = 24 * 3600  # since its last reply
REDRAWN = (".pdf", ".png", ".tex")  # targets that are no reason to ask again


def run_id(study: Study, targets: Iterable[str]) -> str:
    """Return the id of the unfinished run, or of the last if only redrawing, or else a new one."""
    if unfinished := _unfinished(Path(study.results, RUN_REPLIES)):
        return unfinished
    if (targets := list(targets)) and all(target.endswith(REDRAWN) for target in targets):
        pins = (read_record(path, "pin") for path in Path(study.results).glob("models/[!.]*.json"))
        for pin in (pin for pin in pins if pin.get("stated") is False):
            return pin["revision"]
    return f"run-{uuid.uuid4().hex[:12]}"


def _unfinished(folder: Path) -> str | None:
    if not (folder / "id").exists():
        return None
    last = max(path.stat().st_mtime for path in folder.rglob("*"))
    return (folder / "id").read_text() if time.time() - last < RESUMABLE_SECONDS else None


def begin(study: Study) -> None:
    if len(study.config.local_models()) < len(study.config.models):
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

"""Which run a server's replies belong to.

The same name can hide new weights tomorrow. So a run that finished leaves no reply for the next
one, which asks afresh, and only an unfinished one is resumed.
"""

import shutil
import time
import uuid
from collections.abc import Iterable
from pathlib import Path

from numlens.paths import RUN_REPLIES
from numlens.store.records import read_record
from numlens.study.config import Study

RESUMABLE_SECONDS = 24 * 3600  # since its last reply
REDRAWN = (".pdf", ".png", ".tex")  # targets that are no reason to ask again


def run_id(study: Study, targets: Iterable[str]) -> str:
    """Return the id of the unfinished run, or of the last if only redrawing, or else a new one."""
    folder = Path(study.results, RUN_REPLIES)
    if (folder / "id").exists():
        last = max(path.stat().st_mtime for path in folder.rglob("*"))
        if time.time() - last < RESUMABLE_SECONDS:
            return (folder / "id").read_text()
    if (targets := list(targets)) and all(target.endswith(REDRAWN) for target in targets):
        pins = (read_record(path, "pin") for path in Path(study.results).glob("models/[!.]*.json"))
        for pin in (pin for pin in pins if pin.get("stated") is False):
            return pin["revision"]
    return f"run-{uuid.uuid4().hex[:12]}"


def begin(study: Study) -> None:
    if len(study.config.local_models()) < len(study.config.models):
        (folder := Path(study.results, RUN_REPLIES)).mkdir(parents=True, exist_ok=True)
        (folder / "id").write_text(study.run_id)


def finish(study: Study) -> None:
    for member in (study, *study.children.values()):
        shutil.rmtree(Path(member.results, RUN_REPLIES), ignore_errors=True)

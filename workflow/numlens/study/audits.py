"""The study that `numlens audit` stands for, and the folder that it runs in."""

import fcntl
import os
import re
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import yaml

from numlens.errors import InputError
from numlens.experiments.distraction import spec as distraction
from numlens.jobs.ownership import Locks
from numlens.lm.settings import KEY
from numlens.paths import DEFAULTS
from numlens.settings import plain
from numlens.store.digests import digest, file_digest
from numlens.store.records import read_record, write_record
from numlens.study import preflight
from numlens.study.config import Study
from numlens.study.earlier import free_place

# The config of each command, named after its content so that no other command can replace it.
ASKED = Path("results/.asked")
SUBJECT = "subject.json"  # in an audit's folder: the model and the prompts that it is about


@dataclass(frozen=True)
class AuditOptions:
    """The command's own arguments."""

    model: str
    prompts: str
    name: str = "audit"
    locate: bool = False
    repair: bool = False
    chat: bool | None = None
    reasoning: int = 0
    questions: int | None = None
    gpus: int | None = None
    endpoint: str | None = None
    revision: str | None = None
    concurrency: int | None = None
    system: str | None = None
    columns: dict[str, str] = field(default_factory=dict)
    kinds: list[str] | None = None
    baseline: str | None = None


def write_config(options: AuditOptions, folder: Path = ASKED) -> Path:
    name, entry = _catalog_entry(options)
    config = {
        "study": options.name,
        "models": [name],
        "model_catalog": {name: entry},
        "experiments": ["distraction", "repair"] if options.repair else ["distraction"],
        "distraction": {
            "prompts": options.prompts,
            "questions": options.questions,
            "reasoning": options.reasoning,
            "locate": {"run": options.locate},
            "system": options.system,
            "columns": options.columns,
            "baseline": options.baseline,
            **({"kinds": options.kinds} if options.kinds else {}),
        },
    }
    # Before it is written, as an address with a password in it must reach no file.
    if options.endpoint and re.search("[@?#]", options.endpoint):
        raise InputError(f"`--endpoint` must hold no key, password or query. Set {KEY} instead.")
    text = yaml.safe_dump(config, allow_unicode=True, sort_keys=False)
    path = folder / f"{digest([text])[:16]}.yaml"
    folder.mkdir(parents=True, exist_ok=True)
    draft = path.with_suffix(f".{os.getpid()}")
    draft.write_text(text, encoding="utf-8")
    return draft.replace(path)


def _catalog_entry(options: AuditOptions) -> tuple[str, dict[str, Any]]:
    name, entry = options.model, dict[str, Any](chat=options.chat)
    if (
        options.endpoint
        or Path(name).is_dir()
        or name not in yaml.safe_load(DEFAULTS.read_bytes())["model_catalog"]
    ):
        last_part = (
            name.rpartition("/")[2] if options.endpoint else Path(name).expanduser().resolve().name
        )
        name = re.sub(r"[^\w.-]+", "-", last_part).strip(".-") or "model"
        gpus = min(1, preflight.local_gpus())
        entry |= {"source": options.model, "gpus": gpus, "untrained": False}
    for key in ("gpus", "endpoint", "revision", "concurrency"):
        if (value := getattr(options, key)) is not None:
            entry[key] = value
    return name, entry


def claim_folder(study: Study) -> Path | None:
    """Keep the study's folder for this process until it ends, and empty it of any other audit.

    Returns the folder beside it to which an audit of another model or other prompts has moved.
    """
    folder, subject = Path(study.results), _subject(study)
    _lock(folder)
    moved_to = None
    if folder.exists() and any(folder.iterdir()) and _saved_subject(folder) != subject:
        _require_sound_input(study)  # a mistyped command moves nothing
        moved_to = free_place(folder)
        folder.rename(moved_to)
    folder.mkdir(exist_ok=True)
    write_record(folder / SUBJECT, subject)
    return moved_to


def _lock(folder: Path) -> None:
    busy = InputError(f"Another run is at work on {folder}. Wait for it, or give another --name.")
    descriptor = os.open(ASKED / f"{folder.name}.lock", os.O_CREAT | os.O_RDWR)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise busy from None
    except OSError:
        pass  # a disk without locks is left to the check below
    if any(Locks(folder).others()):
        raise busy


def _subject(study: Study) -> dict[str, Any]:
    """Return all that makes two audits different ones, and not one audit run again."""
    source, models = distraction.source(study.config), {}
    for name in study.config.models:
        job = SimpleNamespace(model=name)
        models[name] = {"files": study.model_origin(job), "chat": study.model(job).chat}
    table = distraction.table_path(study.config)
    prompts: dict[str, Any] = {"checksum": table and file_digest(table), "count": source.count}
    prompts |= {"system": source.system, "columns": source.columns}
    reasoning = study.config.section(distraction.Distraction).reasoning
    return plain({"models": models, "prompts": prompts, "reasoning": reasoning})


def _saved_subject(folder: Path) -> dict[str, Any] | None:
    with suppress(OSError, InputError):
        return read_record(folder / SUBJECT)
    return None


def _require_sound_input(study: Study) -> None:
    from numlens.experiments.distraction import cases  # pandas is slow to import

    faults = [
        line for name in study.config.models for line in preflight.model_problems(study, name)
    ]
    if faults:
        raise InputError("The audit cannot start:\n- " + "\n- ".join(faults))
    if (source := distraction.source(study.config)).path:
        table = cases.table_cases(source)
        if baseline := distraction.baseline(study.config):
            cases.require_the_same_prompts(table, baseline)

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

from numlens.config import CALL, ENDPOINT
from numlens.errors import InputError
from numlens.experiments.distraction import spec as distraction
from numlens.jobs.ownership import Locks
from numlens.lm.settings import HEADERS, KEY
from numlens.paths import DEFAULTS
from numlens.settings import plain
from numlens.store.digests import digest, file_digest
from numlens.store.records import read_record, write_record
from numlens.study import preflight, served_runs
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
    detect: bool = False
    repair: bool = False
    chat: bool | None = None
    reasoning: int = 0
    questions: int | None = None
    gpus: int | None = None
    endpoint: str | None = None
    revision: str | None = None
    concurrency: int | None = None
    request: dict[str, Any] | None = None
    system: str | None = None
    columns: dict[str, str] = field(default_factory=dict)
    kinds: list[str] | None = None
    baseline: str | None = None
    extract: str | None = None
    reader: str | None = None
    max_pull: float | None = None
    max_lost: float | None = None
    min_accuracy: float | None = None


def write_config(options: AuditOptions, folder: Path = ASKED) -> Path:
    name, entry = _catalog_entry(options)
    reader, reader_entry = _reader_entry(options, name)
    limits = {key: getattr(options, key) for key in ("max_pull", "max_lost", "min_accuracy")}
    config = {
        "study": options.name,
        "models": [name],
        "model_catalog": reader_entry | {name: entry},
        "experiments": ["distraction", "repair"] if options.repair else ["distraction"],
        "distraction": {
            "prompts": options.prompts,
            "questions": options.questions,
            "reasoning": options.reasoning,
            "locate": {"run": options.locate},
            "detect": options.detect,
            "system": options.system,
            "columns": options.columns,
            "baseline": options.baseline,
            "extract": options.extract,
            "reader": reader,
            "gate": {key: limit for key, limit in limits.items() if limit is not None},
            **({"kinds": options.kinds} if options.kinds else {}),
        },
    }
    # Before it is written, as an address with a password in it must reach no file.
    if options.endpoint and not re.match(ENDPOINT, options.endpoint):
        raise InputError(
            "`--endpoint` must be an http or https URL with no key or password in it. Put those "
            f"in {KEY} or {HEADERS}."
        )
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
    for key in ("gpus", "endpoint", "revision", "concurrency", "request"):
        if (value := getattr(options, key)) is not None:
            entry[key] = value
    return name, entry


def _reader_entry(options: AuditOptions, audited: str) -> tuple[str | None, dict[str, Any]]:
    """Return the reader's name, and any entry for the catalog.

    Under `--endpoint`, one that is neither a folder nor in the catalog is on the same server.
    """
    source = options.reader
    if source in (None, options.model, distraction.NO_READER):
        return (None if source == options.model else source), {}
    catalog = yaml.safe_load(DEFAULTS.read_bytes())["model_catalog"]
    source = next((key for key, entry in catalog.items() if entry["source"] == source), str(source))
    is_called = (options.endpoint or "").startswith(CALL)
    is_local = is_called or source in catalog or Path(source).expanduser().is_dir()
    server = (
        {}
        if is_local
        else {"endpoint": options.endpoint, "revision": options.endpoint and options.revision}
    )
    gpus = min(1, preflight.local_gpus()) if options.gpus is None else None
    name, entry = _catalog_entry(AuditOptions(source, "", gpus=gpus, **server))  # type: ignore[arg-type]
    if name == audited:  # two folders may end alike
        name, entry = f"{name}-reader", catalog.get(source, {}) | entry
    return name, {name: entry}


def require_saved_replies(study: Study) -> None:
    """Refuse to rescore what has not been asked. The table's true answers may have changed."""
    saved, subject = _saved_subject(Path(study.results)), _subject(study)
    for one in filter(None, (saved, subject)):
        one["prompts"] = {key: one["prompts"][key] for key in ("system", "count")}
    if saved != subject or not served_runs.has_saved_replies(study):
        raise InputError(
            f"There is nothing to rescore: {study.results} holds no saved replies of this model, "
            "with this system message and these options. Run the audit without --rescore."
        )


def claim_folder(study: Study, *, rescore: bool = False) -> Path | None:
    """Keep the study's folder for this process until it ends, and empty it of any other audit.

    Returns the folder beside it to which an audit of another model or other prompts has moved.
    """
    folder, subject = Path(study.results), _subject(study)
    _lock(folder)
    moved_to = None
    if rescore:
        require_saved_replies(study)
    elif folder.exists() and any(folder.iterdir()) and _saved_subject(folder) != subject:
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

    faults = [line for name in study.models for line in preflight.model_problems(study, name)]
    if faults:
        raise InputError("The audit cannot start:\n- " + "\n- ".join(faults))
    if (source := distraction.source(study.config)).path:
        table = cases.table_cases(source)
        if baseline := distraction.baseline(study.config):
            cases.require_the_same_prompts(table, baseline)

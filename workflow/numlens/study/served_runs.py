"""When a server is asked afresh, and what becomes of the results of its earlier answers."""

import os
import uuid
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import Any

from numlens.errors import InputError
from numlens.lm.served.reply_log import read_shard
from numlens.lm.served.series import UNFINISHED, is_finished, series_folder, server_folder
from numlens.lm.settings import RESCORE
from numlens.paths import REPLIES
from numlens.store.output_records import Records
from numlens.store.records import read_record
from numlens.study.catalog import MODEL_JOBS
from numlens.study.config import Study

REDRAWN = (".pdf", ".png", ".tex")  # targets that are no reason to ask again


def run_id(study: Study, targets: Collection[str]) -> str:
    """Return a new id, which outdates a server's answers, unless redrawing or rescoring."""
    saved = (pin.get("run", "") for _, pin in _pins(study) if not pin["stated"])
    new = uuid.uuid4().hex[:12]
    return next(saved, new) if RESCORE in os.environ or only_redraws(study, targets) else new


def has_saved_replies(study: Study) -> bool:
    """Say whether each served model of the study has replies there that can be read again."""
    servers = (study.config.model_catalog[name] for name in study.config.models)
    folders = [
        server_folder(Path(study.replies), e.endpoint, e.source) for e in servers if e.endpoint
    ]
    return all(any(folder.glob("*/job.*")) for folder in folders)


def reply_shards(study: Study) -> set[Path]:
    return set(Path(study.replies).glob("*/*/job.*"))


def on_the_usage(shards: Iterable[Path]) -> str:
    """Word the tokens that servers reported for the replies in these shards, if they did."""
    saved = [
        exchange.completion
        for shard in shards
        for _, exchange in read_shard(shard)
        if not exchange.is_copy
    ]
    sent, written = sum(r.tokens("prompt") for r in saved), sum(r.written for r in saved)
    if not (total := sent + written):
        return ""
    return (
        f"The server reported {total:,} tokens for this run's {len(saved):,} replies: {sent:,} in "
        f"the prompts, and {written:,} in the replies."
    )


def only_redraws(study: Study, targets: Collection[str]) -> bool:
    """Say whether the targets are to be drawn from the answers that a finished run was given."""
    if not (targets and all(target.endswith(REDRAWN) for target in targets)):
        return False
    served = _served(study)
    pins = [pin for path, pin in _pins(study) if path.stem in served and not pin["stated"]]
    return bool(pins) and all(is_finished(_series(study, pin)) for pin in pins)


def require_no_request(study: Study, jobs: Iterable[Any]) -> None:
    """Refuse a redraw that would mix today's answers with the last run's."""
    for job in jobs:
        owner, rule = study.owner(job.rule.name)
        asks = rule in MODEL_JOBS or rule == "fetch_model"
        if asks and (model := job.wildcards.get("model")) in _served(owner):
            raise InputError(
                f"These files need new answers from {model}, whose server may have changed since "
                "the others. Run the same command without naming any file, to ask it afresh."
            )


def finished_answers(study: Study) -> Iterator[Path]:
    """Yield the saved files of answers that a server gave to a run that finished."""
    for path, pin in _pins(study):
        if is_finished(_series(study, pin)):
            yield from path.parents[1].glob(f"answers/{path.stem}/[!.]*")


def finish(study: Study) -> None:
    """Close the series that this run has used, so that the next run asks afresh."""
    records = Records()
    for path, pin in _pins(study):
        if records.is_current(path):
            (_series(study, pin) / UNFINISHED).unlink(missing_ok=True)


def _served(study: Study) -> list[str]:
    return [name for name in study.models if study.config.model_catalog[name].endpoint]


def _pins(study: Study) -> Iterator[tuple[Path, dict[str, Any]]]:
    """Yield the saved pins of served models, in the study and in its sweep."""
    for member in (study, *study.children.values()):
        for path in sorted(Path(member.results).glob("models/[!.]*.json")):
            if "endpoint" in (pin := read_record(path, "pin")):
                yield path, pin


def _series(study: Study, pin: dict[str, Any]) -> Path:
    return series_folder(Path(study.results, REPLIES), pin)

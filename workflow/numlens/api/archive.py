"""Pack a finished study into a zip file, which `open_study` opens once it is unpacked."""

import csv
import json
import tempfile
import textwrap
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

import msgspec
import numpy as np
import yaml

from numlens.analysis.probes import best_probes, load_probes
from numlens.api.study import OUTDATED, SavedStudy
from numlens.errors import InputError
from numlens.experiments.probing.spec import Probing
from numlens.paths import without_private_folders
from numlens.report.sentences import listed
from numlens.store.output_records import Records
from numlens.store.records import read_record
from numlens.study import catalog

OUTPUTS = ["report.html", "config.yaml", "provenance.json", "tables/*.csv", "figures/*"]
OUTPUTS += ["latex/*.tex", "models/*.json", "probes/*/*", "activations/*/*"]
# What a table gives away, by the columns that show it.
REVEALED = {
    "Names of entities, with their values": {"name"},
    "Prompts, with any system message": {"text", "prompt", "sent"},
    "Prompts' ids, their answers, and any distractors that you wrote": {"case"},
    "The models' replies": {"answer", "high_answer"},
}
ELSEWHERE = [
    "- Rows of all those tables: report.html",
    "- Some names of entities and groups: figures/, latex/",
    "- Your questions, and any system message: config.yaml, probes/",
    "- Any server's address: config.yaml, provenance.json, models/, report.html",
]
README = """\
The numlens study {name}. Open report.html in a browser, or this folder with numlens.open_study.

config.yaml repeats the study, and provenance.json names its packages. Of each attribute's probes,
those that were best on dev are here, and the others' weights are NaN. Hidden states are left out.

"""


def write_archive(study: SavedStudy, path: Path) -> str:
    """Write the study's current results to a new file. Return what they disclose, in words."""
    if path.exists() or not path.parent.is_dir():
        why = "is there already" if path.exists() else "is in a folder that does not exist"
        raise InputError(f"{path} {why}. Give another name with `--output`.")
    if study.has_outdated_answers:
        raise InputError(OUTDATED)
    files, name = list(_current_files(study.folder)), study.folder.absolute().name
    disclosure = _disclosure(study, files)
    with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
        with ZipFile(draft := Path(scratch, "draft.zip"), "w") as archive:
            _add(
                archive, f"{name}/README.txt", f"{README.format(name=name)}{disclosure}\n".encode()
            )
            for file in files:
                content = _for_others(study, file, Path(scratch))
                _add(archive, f"{name}/{file.relative_to(study.folder).as_posix()}", content)
        draft.replace(path)
    return disclosure


def _current_files(folder: Path) -> Iterator[Path]:
    records = Records()
    if not ((folder / "report.html").exists() and records.is_current(folder / "report.html")):
        raise InputError(f"{folder} has no report of its current settings. Finish its run first.")
    for output in sorted(path for pattern in OUTPUTS for path in folder.glob(pattern)):
        if not output.name.startswith(".") and records.is_current(output):
            # Of a folder of states, the record of the precision that the model ran in.
            files = (
                [*output.glob("*.npz"), *output.glob("meta.json")] if output.is_dir() else [output]
            )
            for file in sorted(files):
                records.require_intact(output, file)
                yield file


def _add(archive: ZipFile, name: str, content: bytes) -> None:
    entry = ZipInfo(name, time.localtime()[:6])
    entry.external_attr = 0o644 << 16  # by default, only whoever unpacks it could read it
    archive.writestr(entry, content, ZIP_DEFLATED)


def _for_others(study: SavedStudy, file: Path, scratch: Path) -> bytes:
    """Return a file without the author's folders, and a file of probes with its best alone."""
    if file.suffix == ".json":
        record = without_private_folders(json.loads(file.read_bytes()))
        return json.dumps(record, indent=2, ensure_ascii=False).encode()
    if file.suffix == ".yaml":
        return _config_with_checksums(study, file).encode()
    if file.suffix == ".npz":
        slimmed = scratch / "probes.npz"
        _save_best_probes(file, slimmed, study.config.section(Probing).top_pairs)
        return slimmed.read_bytes()
    return file.read_bytes()


def _config_with_checksums(study: SavedStudy, file: Path) -> str:
    config = without_private_folders(yaml.safe_load(file.read_bytes()))
    checksums = without_private_folders(read_record(study.folder / "provenance.json")["sha256"])
    comments = (f"# SHA-256 of {json.dumps(name)}: {value}\n" for name, value in checksums.items())
    return "".join(comments) + yaml.safe_dump(config, allow_unicode=True, sort_keys=False)


def _save_best_probes(source: Path, target: Path, count: int) -> None:
    probes = load_probes(source)
    weights, fitted_on = np.full_like(probes.weights, np.nan), probes.fitted_on
    for layer, rank in best_probes(probes.r2, count):
        weights[layer, rank - 1] = probes.weights[layer, rank - 1]
    if model := fitted_on.model_id:
        model = replace(model, source=without_private_folders(model.source))
    fitted_on = msgspec.structs.replace(fitted_on, model_id=model)
    replace(probes, weights=weights, fitted_on=fitted_on).save(target)


def _disclosure(study: SavedStudy, files: list[Path]) -> str:
    columns = {}
    for path in (path for path in files if path.suffix == ".csv"):
        with path.open(encoding="utf-8", newline="") as file:
            columns[path.name] = set(next(csv.reader(file), []))
    data = study.config.data
    sources = [Path(data.fit), Path(data.test)] if "splits" in study.tables else []
    own = dict.fromkeys(path.name for path in sources + catalog.own_files(study.config))
    lines = [f"It holds data from {listed(own)}:"]
    for what, signs in REVEALED.items():
        if names := [name for name, its_columns in columns.items() if signs & its_columns]:
            lines.append(f"- {what}: {', '.join(names)}")
    lines += ELSEWHERE
    return "\n".join(textwrap.fill(line, 100, subsequent_indent="  ") for line in lines)

"""Write the report and the LaTeX tables."""

from pathlib import Path
from typing import Any

import yaml

from numlens.paths import Inputs, Outputs, without_private_folders
from numlens.report.downloads import csv_file, packed_file, pdf_address
from numlens.report.html import Shown, render
from numlens.report.latex import to_latex
from numlens.report.sections import Part
from numlens.report.sentences import Across
from numlens.store.activations import Activations
from numlens.store.records import read_record
from numlens.store.tables import read_frame
from numlens.tables import declared
from numlens.vocabulary import Labels


def write_latex(input: Inputs, output: Outputs, *, labels: Labels) -> None:
    for name, path in output.items():
        further = layout.also_reads if (layout := declared(name).latex) else ()
        others = {other: read_frame(input[other]) for other in further}
        path.write_text(to_latex(read_frame(input[name]), name, labels, others), encoding="utf-8")


def write_report(
    input: Inputs,
    output: Outputs,
    *,
    figures: dict[str, list[str]],
    captions: dict[str, dict[str, Any]],
    parts: list[Part],
    across: Across,
    labels: Labels,
) -> None:
    paths = {name: path for name, path in input.items() if isinstance(path, Path)}
    captures = {
        (folder.parent.name, folder.name): Activations(folder) for folder in input["activations"]
    }
    config = without_private_folders(yaml.safe_load(input["config"].read_bytes()))
    tables = {name: read_frame(path) for name, path in paths.items() if path.suffix == ".csv"}
    page = render(
        config=config,
        captions=captions,
        parts=parts,
        across=across,
        provenance=without_private_folders(read_record(input["provenance"])),
        tables=tables,
        files={name: csv_file(paths[name], table) for name, table in sorted(tables.items())}
        | {path.name: packed_file(path.name, path.read_bytes()) for path in sorted(input["latex"])},
        labels=labels,
        figures=[
            Shown(png.stem, png.read_bytes(), pdf_address(pdf), figures[png.stem])
            for png, pdf in zip(input["figures"], input["pdfs"], strict=True)
        ],
        captures={key: (capture.index, capture.meta) for key, capture in captures.items()},
    )
    output["report"].write_text(page, encoding="utf-8")

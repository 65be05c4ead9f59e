"""Write the report and the LaTeX tables."""

from pathlib import Path

import yaml

from numlens.activations import Activations
from numlens.report.latex import to_latex
from numlens.report.page import Shown, render
from numlens.steps import Inputs, Outputs
from numlens.storage import read_frame, read_record


def write_latex(input: Inputs, output: Outputs) -> None:
    for name, path in input.items():
        output[name].write_text(to_latex(read_frame(path)), encoding="utf-8")


def write_report(
    input: Inputs, output: Outputs, *, figures: dict[str, list[str]], templates: str
) -> None:
    """`templates` is their digest, so that editing one writes the report again."""
    paths = {name: path for name, path in input.items() if isinstance(path, Path)}
    captures = {
        (folder.parent.name, folder.name): Activations(folder) for folder in input["activations"]
    }
    page = render(
        config=yaml.safe_load(input["config"].read_bytes()),
        provenance=read_record(input["provenance"]),
        tables={name: read_frame(path) for name, path in paths.items() if path.suffix == ".csv"},
        figures=[
            Shown(path.stem, path.read_bytes(), figures[path.stem]) for path in input["figures"]
        ],
        captures={key: (capture.index, capture.meta) for key, capture in captures.items()},
    )
    output["report"].write_text(page, encoding="utf-8")

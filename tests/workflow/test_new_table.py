"""A table is one declaration in its experiment's folder."""

import shutil
import subprocess
import sys

import pandas as pd
import pytest

from numlens.paths import ROOT
from numlens.store.tables import read_frame, write_frame

DECLARATION = """
from numlens.tables import Field, Layout

TABLES.append(
    Table(
        "codes",
        "A code for each attribute.",
        keys="model attribute",
        columns="code width",
        part="geometry",
        text="code",
        headers={"width": "breadth of it"},
        latex=Layout("All the codes.", [Field(["code"], form="text"), Field(["width"])]),
    )
)
"""
JOB = """

_measure = measure_geometry


def measure_geometry(input, output, **settings):
    _measure(input, output, **settings)
    write_frames(output, codes=pd.DataFrame({"attribute": ["size"], "code": "007", "width": 0.5}))
"""


@pytest.mark.xdist_group("finished")
def test_a_declared_table_gets_its_csv_its_latex_and_its_line_in_the_manual(moved):
    folder = moved.folder / "workflow/numlens/experiments/controls"
    for name, addition in (("tables.py", DECLARATION), ("geometry.py", JOB)):
        (folder / name).write_text((folder / name).read_text() + addition)
    shutil.copytree(ROOT / "docs", moved.folder / "docs")

    moved.run("results/small/latex/codes.tex")
    env = moved.env | {"PYTHONPATH": str(moved.folder / "workflow")}
    subprocess.run([sys.executable, "docs/list_tables.py"], cwd=moved.folder, env=env, check=True)

    latex = (moved.folder / "results/small/latex/codes.tex").read_text()
    assert moved.table("codes")["model"].tolist() == ["trained", "random"]
    assert "All the codes." in latex and "Breadth" in latex and "007 & .50" in latex
    line = "| `codes` † | A code for each attribute. | model, attribute | code, width |"
    assert line in (moved.folder / "docs/outputs.md").read_text()


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ({"attribute": ["area"], "r": [0.1]}, "lacks the columns rho"),
        ({"attribute": ["area", "area"], "rho": [0.1, 0.2]}, "same attribute"),
    ],
)
def test_a_table_that_breaks_its_declaration_is_not_written(tmp_path, rows, message):
    with pytest.raises(ValueError, match=message):
        write_frame(tmp_path / ".partial-00000001.spelling.csv", pd.DataFrame(rows))
    assert not list(tmp_path.iterdir())


def test_a_declared_column_of_text_stays_text(tmp_path):
    row = {"model": "m", "kind": "own", "baseline": "007", "change": 0.5}
    write_frame(tmp_path / "distraction_change.csv", pd.DataFrame([row]))
    assert read_frame(tmp_path / "distraction_change.csv").iloc[0].to_dict() == row

"""The manual's links, and the reference page's numbers."""

import re
import runpy

import pytest
import yaml

from numlens.paths import ROOT
from numlens.study import catalog
from numlens.study.config import study_from

PAGES = [ROOT / "README.md", ROOT / "config/README.md", *sorted((ROOT / "docs").glob("*.md"))]
PARTS = yaml.safe_load((ROOT / "reference/parts.yaml").read_bytes())


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_to_files_and_headings(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]+)#?([^)]*)\)", page.read_text()):
        target = page.parent / path
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in [heading.lower().replace(" ", "-") for heading in headings]


def test_the_reference_page_is_what_the_committed_tables_give():
    writer = runpy.run_path(ROOT / "reference/page.py")
    assert writer["PAGE"].read_text(encoding="utf-8") == writer["render"]()


def test_no_number_is_typed_into_the_reference_page():
    paths = (ROOT / "reference").glob("**/*.jinja")
    template = "".join(path.read_text(encoding="utf-8") for path in paths)
    names = r"bfloat16|numlens 0\.2|CC0|e654c8f|usc-isi-i2|202[14]"
    definitions = r"95% intervals|is 0 for|and 1 for"
    prose = re.sub(rf"\{{[{{%].*?[}}%]\}}|{names}|{definitions}", "", template, flags=re.S)
    assert "Reference results" in prose and re.findall(r"\d+", prose) == []


@pytest.mark.parametrize("name", PARTS)
def test_each_part_of_the_reference_study_makes_what_it_keeps(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "results").mkdir()
    (tmp_path / "results/tasks.csv").touch()
    study = study_from([ROOT / "config/reference.yaml"], PARTS[name]["config"])
    assert set(PARTS[name]["tables"]) <= set(catalog.tables(study))
    assert set(PARTS[name].get("figures", [])) <= set(catalog.figures(study))

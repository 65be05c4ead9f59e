"""The manual's links, and the reference page's numbers."""

import re
import runpy

import pytest

from numlens.paths import ROOT

PAGES = [ROOT / "README.md", ROOT / "config/README.md", *sorted((ROOT / "docs").glob("*.md"))]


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
    template = (ROOT / "reference/page.md.jinja").read_text(encoding="utf-8")
    names = r"float32|numlens 0\.2|CC0|e654c8f|usc-isi-i2|202[14]"
    definitions = r"are 95%|is 0 for|and 1 for"
    prose = re.sub(rf"\{{[{{%].*?[}}%]\}}|{names}|{definitions}", "", template, flags=re.S)
    assert re.findall(r"\d+", prose) == []

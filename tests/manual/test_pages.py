"""The manual's links, and the reference page's numbers."""

import json
import re
import runpy
import shutil

import pandas as pd
import pytest
import yaml
from snakemake.utils import update_config

from numlens.paths import DEFAULTS, ROOT
from numlens.study import catalog
from numlens.study.config import study_from

PAGES = [ROOT / name for name in ("README.md", "CHANGELOG.md", "config/README.md")]
PAGES += sorted((ROOT / "docs").glob("*.md"))
PARTS = yaml.safe_load((ROOT / "reference/parts.yaml").read_bytes())


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_to_files_and_headings(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in [heading.lower().replace(" ", "-") for heading in headings]


def test_the_reference_page_is_what_the_committed_tables_give():
    writer = runpy.run_path(ROOT / "reference/page.py")
    assert writer["PAGE"].read_text(encoding="utf-8") == writer["render"]()


def test_the_reference_page_shows_no_figure_for_a_claim_that_was_not_tested(tmp_path):
    here = shutil.copytree(ROOT / "reference", tmp_path / "reference")
    for path in here.glob("tables/*/claims.csv"):
        pd.read_csv(path).assign(verdict="not tested").to_csv(path, index=False)
    claims = pd.read_csv(path := here / "tables/comparison/claims.csv").set_index("id")
    claims.loc[["compare birth_year", "compare latitude"], "verdict"] = "fails", "undetermined"
    claims.to_csv(path)

    page = runpy.run_path(here / "page.py")["render"]()

    assert re.search(r"\| The model can compare.*\| fails, not tested, undetermined \|", page)
    assert re.search(r"\| Editing a value.*\|  \| not tested, not tested, not tested \|", page)
    assert re.search(r"Of the 2 claims .*, 1 are settled: 0 hold, and 1 fail", page)


def test_a_claim_comes_from_its_own_part_and_not_from_one_that_builds_on_it(tmp_path):
    here = shutil.copytree(ROOT / "reference", tmp_path / "reference")
    for part, verdict in (("probing", "holds"), ("fewshot", "fails")):
        path = here / f"tables/{part}/claims.csv"
        claims = pd.read_csv(path)
        claims.loc[claims["id"] == "readable", "verdict"] = verdict
        claims.to_csv(path, index=False)

    judged = runpy.run_path(here / "page.py")["claims"]("smollm3-3b")

    assert judged["readable"]["verdict"] == "holds" and "examples pull" in judged


def test_the_reference_page_lists_a_part_that_was_first_made_during_the_run(tmp_path):
    here = shutil.copytree(ROOT / "reference", tmp_path / "reference")
    kept = (here / "tables/wide").rename(tmp_path / "wide")
    render = runpy.run_path(here / "page.py")["render"]
    kept.rename(here / "tables/wide")

    assert f"made all {len(PARTS)} parts" in render()


def test_the_reference_page_says_which_parts_have_another_commit_or_test_set(tmp_path):
    here = shutil.copytree(ROOT / "reference", tmp_path / "reference")
    path = here / "tables/knowledge/made.json"
    made = json.loads(path.read_bytes()) | {"commit": "abc1234", "data.test": "wikidata"}
    path.write_text(json.dumps(made))

    page = runpy.run_path(here / "page.py")["render"]()

    assert "Commit abc1234 made `knowledge`." in page and "made all" not in page
    assert "`knowledge` are tested on a [crawl" in page and "Pantheon (CC BY-SA)" in page


def test_a_group_with_no_entity_leaves_the_other_groups_in_their_columns(tmp_path):
    here = shutil.copytree(ROOT / "reference", tmp_path / "reference")
    for path, group in (
        (here / "tables/knowledge/groups.csv", "known"),
        (here / "tables/comparison/comparison_errors.csv", "orders the pair rightly"),
    ):
        rows = pd.read_csv(path)
        rows[(rows["attribute"] != "latitude") | (rows["group"] != group)].to_csv(path, index=False)

    def cells(page):
        return re.findall(r" ([^|]*) \|", " ".join(re.findall(r"^\| latitude (.*)", page, re.M)))

    before = cells((ROOT / "docs/reference.md").read_text(encoding="utf-8"))
    after = cells(runpy.run_path(here / "page.py")["render"]())

    assert [new for old, new in zip(before, after, strict=True) if new != old] == ["n/a", "n/a"]


@pytest.mark.parametrize(
    "conclusion, table, changed",
    [
        ("work start are stored apart", "editors/claims", {"verdict": "undetermined"}),
        ("moves the others backwards", "editors/responses", {"high": 0.1}),
        ("get no verdict", "editors-places/claims", {"reason": None}),
        ("sets area alone", "editors-places/claims", {"verdict": "fails"}),
        ("falls short for birth year", "editors/disentangling", {"high": 1.1}),
        ("mostly gives one word", "comparison/comparison_wordings", {"yes_share": 0.5}),
        ("no cosine", "probing/claims", {"measured": 0.5}),
        ("may copy", "repair-135m/repair_parts", {"after": 0.0}),
    ],
)
def test_a_conclusion_goes_when_the_tables_no_longer_bear_it_out(
    conclusion, table, changed, tmp_path
):
    here = shutil.copytree(ROOT / "reference", tmp_path / "reference")
    render, path = runpy.run_path(here / "page.py")["render"], here / f"tables/{table}.csv"
    assert conclusion in render()

    pd.read_csv(path).assign(**changed).to_csv(path, index=False)

    assert conclusion not in render()


def test_the_comparison_keeps_its_columns_when_another_part_has_another_measure_of_fame(tmp_path):
    here = shutil.copytree(ROOT / "reference", tmp_path / "reference")
    path = here / "tables/knowledge/groups.csv"
    path.write_text(path.read_text().replace("article_length", "sitelinks"))
    section = re.compile(r"### Comparison.*?###", re.S)

    page = runpy.run_path(here / "page.py")["render"]()

    assert section.search(page)[0] == section.search((ROOT / "docs/reference.md").read_text())[0]


def test_the_readme_quotes_the_reference_study():
    cells = pd.read_csv(ROOT / "reference/tables/probing/cross_attribute.csv")
    area = cells.query("setting == 'question' and source == 'area'").set_index("target")
    own = cells.query("setting == 'question' and source == target")["rho"].mean()
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    assert f"averages {own:.2f}" in readme
    assert f"is still {area.loc['population', 'contamination']:.2f}" in readme
    natural = pd.read_csv(ROOT / "reference/tables/probing/natural_correlations.csv")
    years = natural.query("sample == 'test' and a == 'birth_year' and b == 'work_start'")
    assert f"correlate at {years['rho'].item():.2f}" in readme
    swaps = pd.read_csv(ROOT / "reference/tables/interchange/interchange.csv")
    judged = swaps.query("source == target and rank == 5 and group == 'all'")
    shares = judged.groupby("edit")["share"].mean()
    assert f"has {shares['subspace']:.2f} of the effect" in readme
    assert f"shuffled labels have {shares['random']:.2f}" in readme
    verdicts = pd.read_csv(ROOT / "reference/tables/editors/claims.csv").set_index("id")["verdict"]
    assert verdicts["stored apart birth_year work_start"] == "holds" and "[stored apart]" in readme


def test_no_number_is_typed_into_the_reference_page():
    paths = (ROOT / "reference").glob("**/*.jinja")
    template = "".join(path.read_text(encoding="utf-8") for path in paths)
    names = r"bfloat16|CC0|2024"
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


def test_a_part_records_the_settings_that_it_used_and_no_local_path(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "reference")
    recorded_settings = runpy.run_path(ROOT / "reference/run_parts.py")["recorded_settings"]

    def recorded(part):
        config = yaml.safe_load(DEFAULTS.read_bytes())
        update_config(config, PARTS[part]["config"] | {"data": {"test": "/home/me/known.csv"}})
        (tmp_path / "config.yaml").write_text(yaml.safe_dump(config))
        return recorded_settings(tmp_path / "config.yaml")

    swaps, repair = recorded("interchange"), recorded("repair-135m")

    assert swaps["data.test"] == "known.csv" and swaps["interchange.pairs"] == 100
    assert repair["distraction.max_new_tokens"] == 80 and repair["repair.judged_on"] == "test"
    assert "data.test" not in repair and "distraction.questions" not in swaps


def test_the_list_of_tables_is_that_of_their_declarations():
    listing = runpy.run_path(str(ROOT / "docs/list_tables.py"))
    page = (ROOT / "docs/outputs.md").read_text()
    assert listing["HEADER"] in page and listing["with_current_list"](page) == page

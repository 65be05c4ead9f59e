"""Every control of the report, in a browser."""

import re

import pytest

from numlens.report.names import Names
from numlens.report.sections import Part
from numlens.report.sentences import of_model
from numlens.store.tables import read_frame, write_frame
from numlens.vocabulary import Labels
from support.browser import column, columns, opened
from support.fixtures import CONFIG
from support.tex import complaints
from support.world import HOSTILE_NAME

pytestmark = pytest.mark.xdist_group("finished")

NAME = HOSTILE_NAME + " </script><b>&amp;</b>"
PHONE = {"width": 390, "height": 800}


@pytest.fixture(scope="module")
def page(finished, tmp_path_factory):
    checkout = finished.copy(tmp_path_factory.mktemp("report") / "a clone")
    results = checkout.folder / "results/small"
    for path in (results / f"tables/{name}.csv" for name in ("components", "fewshot_answers")):
        table = read_frame(path)
        write_frame(path, table.replace({"name": {table["name"][0]: NAME}}))
    checkout.run("results/small/report.html", "--force", "--allowed-rules", "write_report")
    with opened(results / "report.html", checkout.folder) as mailed:
        yield mailed


@pytest.fixture
def phone(page):
    page.set_viewport_size(PHONE)
    yield page
    page.set_viewport_size({"width": 1000, "height": 800})


def saved(page, control, folder):
    with page.expect_download() as download:
        control.click()
    download.value.save_as(path := folder / download.value.suggested_filename)
    return path


def drawn(page, figure, place=0):
    return page.locator(f"#{figure} .plot").nth(place).evaluate("plot => plot.data")


def test_the_overview_says_what_gets_mixed_up_in_both_directions(page, finished):
    claims = finished.table("claims").set_index(["model", "id"])
    for model in ("random", "trained"):
        page.select_option("#model", model)
        claim, overview = claims.loc[model, "mixed size mass"], page.locator(".overview:visible")
        rows = [row.locator("td").all_inner_texts() for row in overview.locator("tbody tr").all()]
        (judged,) = (row for row in rows if f"the {row[0]} probe with {row[1]}" in claim["measure"])
        *_, contamination, _, mixed = judged

        assert len(rows) == 2
        assert contamination.lstrip("−") == f"{claim['measured']:.2f}"
        assert (mixed == "yes") == (claim["verdict"] == "holds")


def test_a_study_opens_with_what_was_found_and_gives_the_undetermined_once_after_it(page):
    page.select_option("#model", "trained")
    top = [
        page.locator(f"{selector}:visible").first.bounding_box()["y"]
        for selector in (".finding img", ".open", ".untested", ".claims")
    ]
    found, text = page.inner_text(".found"), page.inner_text("body")

    assert top == sorted(top) and top[0] < 600
    assert found.startswith("Which of these values does the model know?\n\nAsked directly")
    assert "The model can compare two entities by size" in found and "not shown" not in found
    assert {text.count(line) for line in page.locator(".open li:visible").all_inner_texts()} == {1}
    assert "A probe is a linear model" in page.inner_text("#section-probing")
    assert "Across models" in page.inner_text("body")
    assert page.locator("#section-comparison .claims:visible tbody tr").count() >= 2
    assert not page.locator(".untested li:visible").count()
    page.locator(".untested summary:visible").click()
    assert page.locator(".untested li:visible").count() >= 1
    assert not re.search("birth year and|area and|work start", page.inner_text("body"))


@pytest.mark.parametrize("model", ["random", "trained"])
def test_the_menus_choose_the_model_pair_and_layer(page, finished, model):
    page.select_option("#model", model)
    page.select_option("#layerwise select[name=pair]", "mass → size")
    page.select_option("#layerwise select[name=layer]", "2")

    rows = (
        finished.table("layerwise")
        .query(
            "model == @model and setting == 'question' and source == 'mass' and target == 'size'"
        )
        .set_index("layer")
    )
    curve, cells = drawn(page, "layerwise")[1], drawn(page, "layerwise", 1)[0]
    assert curve["name"] == "fidelity" and curve["x"] == rows.index.tolist()
    assert curve["line"]["color"] == "#E69F00"  # as in the saved figure
    assert f"<br>fidelity: {round(rows.loc[2, 'fidelity'], 2):g}<br>" in curve["hovertext"][2]
    assert curve["y"][1:] == pytest.approx(rows["fidelity"].tolist()[1:], abs=1e-3)
    cell = cells["z"][cells["y"].index("mass")][cells["x"].index("size")]
    assert cell == pytest.approx(rows.loc[2, "contamination"], abs=1e-3)
    shown = page.locator("[data-model]:visible").evaluate_all(
        "all => all.map(e => e.dataset.model)"
    )
    assert set(shown) == {model}


def test_a_chart_with_no_values_gives_way_to_the_saved_figure(page, finished):
    has_cosines = finished.table("overlap")["cosine"].notna().any()
    assert page.locator("#overlap .plot").count() == has_cosines
    assert page.locator("#overlap img").is_visible() != has_cosines


def test_hovering_names_an_entity_and_markup_in_a_name_stays_text(page):
    plot = page.locator("#components .plot")
    plot.scroll_into_view_if_needed()
    texts = drawn(page, "components")[0]["hovertext"]
    place = next(n for n, text in enumerate(texts) if "onerror" in text)
    plot.locator(".point").nth(place).hover(force=True)

    assert NAME in plot.locator(".hovertext").text_content()
    assert page.locator("img:not([src^='data:'])").count() == 0


def test_tables_sort_and_raw_answers_filter(page, finished):
    page.select_option("#model", "trained")
    page.click("#dev_r2 summary >> nth=0")
    table = page.locator("#dev_r2 table")
    scores = finished.table("dev_r2").query("model == 'trained'")["r2"].dropna()
    for ascending in (True, False):
        table.get_by_role("button", name="dev R²").click()
        expected = scores.sort_values(ascending=ascending).tolist()
        assert [float(c) for c in column(table, "r2") if c] == pytest.approx(expected, abs=1e-3)

    answers = page.locator("#section-fewshot .answers")
    answers.locator("input").fill("ONERROR size")
    assert set(column(answers, "name")) == {NAME}
    answers.locator("input").fill("no such name")
    assert "No rows" in answers.inner_text()
    answers.locator("input").fill("")


def test_a_long_table_has_pages_and_its_answers_sort_as_numbers(page, finished):
    page.select_option("#model", "trained")
    answers = page.locator("#section-fewshot .answers")
    answers.get_by_role("button", name="answer", exact=True).click()
    first = column(answers, "output")
    answers.get_by_role("button", name="Next").click()

    outputs = finished.table("fewshot_answers").query("model == 'trained'")["output"]
    assert list(map(float, first + column(answers, "output"))) == sorted(outputs.dropna())[:20]
    assert f"Rows 11 to 20 of {len(outputs)}" in answers.inner_text()


def test_a_table_is_saved_as_the_studys_own_file(page, finished, tmp_path):
    page.click("#baselines summary >> nth=0")
    path = saved(page, page.locator("#baselines").get_by_text("Save as CSV"), tmp_path)
    assert (
        path.read_bytes() == (finished.folder / "results/small/tables/baselines.csv").read_bytes()
    )

    path = saved(page, page.locator("[data-save=components]"), tmp_path)
    assert NAME in set(read_frame(path)["name"]) and f"'{NAME}" in path.read_text()


def test_a_saved_figure_goes_into_a_paper_beside_the_tables(page, finished, tmp_path):
    path = saved(page, page.locator("#layerwise a[download]"), tmp_path)
    results = finished.folder / "results/small"
    body = r"\begin{figure*}\includegraphics[width=\linewidth]{layerwise}\end{figure*}"
    body += "".join(table.read_text() for table in results.glob("latex/*.tex"))

    assert path.read_bytes() == (results / "figures/layerwise.pdf").read_bytes()
    assert complaints(tmp_path, body, options="twocolumn", packages="booktabs,graphicx") == []


def test_a_warning_stands_beside_its_number(page, finished):
    page.select_option("#model", "random")
    page.click("#fewshot summary >> nth=0")
    table, rows = (
        page.locator("#fewshot table"),
        finished.table("fewshot").query("model == 'random'"),
    )
    table.wait_for()
    doubtful = (rows["parsed"] < 0.8) | (rows["agreement"] < 0.8) | (rows["capped"] > 0.2)

    headers = columns(table)
    assert headers[headers.index("rho") + 1] == "warning" and doubtful.any()
    assert list(map(bool, column(table, "warning"))) == doubtful.tolist()
    assert page.locator("#fewshot .warnings li", has_text="model random").count() == doubtful.sum()


def test_the_methods_give_the_studys_settings_and_can_be_copied(page):
    page.click("#copy")
    page.wait_for_selector("#copy >> text=Copied")
    text = page.evaluate("navigator.clipboard.readText()")
    assert "60 training, 20 dev and 40 test entities, from my table.csv" in text
    assert "100 resamples" in text and "Wold, S." in text and "LoRA" not in text


def test_it_fits_a_phone_where_a_heatmaps_numbers_stay_apart(phone):
    phone.wait_for_function("document.documentElement.scrollWidth <= 390")
    phone.wait_for_function("document.querySelector('#cross_attribute svg').clientWidth < 390")
    assert not phone.locator("#cross_attribute .colorbar").count()
    left, right = phone.evaluate(
        "[...document.querySelectorAll('#cross_attribute .heatmap-label')]"
        ".slice(0, 2).map(number => number.getBoundingClientRect().toJSON())"
    )
    assert left["x"] + left["width"] < right["x"] < 390 - right["width"] and left["height"] >= 10


def test_on_a_phone_no_figure_link_or_reply_is_cut_off(phone):
    beyond = "all => all.filter(e => e.getBoundingClientRect().right > 390).map(e => e.outerHTML)"
    clipped = "all => all.filter(e => e.scrollHeight > e.clientHeight + 1).length"
    assert phone.locator("img:visible, nav a, .cards td:visible").evaluate_all(beyond) == []
    assert phone.locator(".cards td:visible").evaluate_all(clipped) == 0

    figure = phone.locator("#prompt_specificity img")
    figure.click()
    assert figure.bounding_box()["width"] > 390
    figure.click()


def test_the_latex_tables_and_methods_are_saved_and_compile_whole(page, finished, tmp_path):
    table, methods = (
        saved(page, page.locator(f'[data-save="{name}.tex"]'), tmp_path).read_text()
        for name in ("baselines", "methods")
    )
    page.click("#copy-latex")
    page.wait_for_selector("#copy-latex >> text=Copied")

    assert page.evaluate("navigator.clipboard.readText()") == methods
    assert table == (finished.folder / "results/small/latex/baselines.tex").read_text()
    assert "95\\%, and verdicts" in methods and not re.search(r"(?<!\\)%", methods)
    assert complaints(tmp_path, methods + table) == []


def test_a_band_has_a_gap_where_a_layer_has_no_estimate(page):
    band = page.evaluate("""() => {
        const rows = [0, 1, 2, 3].map((x) => (x === 2 ? { x } : { x, y: 1, low: 0, high: 2 }));
        const table = { records: rows, headers: {}, words: {} };
        return TRACES.lines(table, rows, { x: "x", y: "y", hover: [] })[0].x;
    }""")
    assert band == [0, 1, 1, 0, None, 3, 3, None]


def test_sentences_and_claims_use_an_attributes_label_and_leave_other_words(finished):
    paths = (finished.folder / "results/small/tables").glob("*.csv")
    tables = {path.stem: Labels().with_units(read_frame(path)) for path in paths}
    modules = [f"numlens.experiments.{name}.findings" for name in CONFIG["experiments"]]
    words = [Part(name="", question="", figures=[], module=module).words for module in modules]

    def said(names):
        own = of_model(names.with_placeholders(tables), "trained")
        writers = [write for each in words for write in (each.headlines, each.findings)]
        return names.worded(line for write in writers for line in write(own)), own["claims"]

    (plain, _), (labelled, claims) = said(Names({})), said(Names({"size": "girth_2", "probe": "X"}))

    assert any("size" in line for line in plain)
    assert [line.lower() for line in labelled] == [
        line.lower().replace("size", "girth_2") for line in plain
    ]
    assert "Steering girth_2 moves the answered girth_2" in set(claims["claim"])


def test_it_prints_every_model_and_saved_figure(page, finished):
    assert not page.locator("#layerwise img").is_visible()
    page.check("#layerwise input[type=checkbox]")
    assert page.locator("#layerwise img").is_visible()

    page.emulate_media(media="print")
    widths = page.locator("img:visible").evaluate_all("all => all.map(i => i.naturalWidth)")
    figures = list(finished.folder.glob("results/small/figures/*.png"))
    assert len(widths) + page.locator(".undrawn").count() == len(figures)
    assert min(widths) > 300 and not page.locator(".plot:visible").count()
    assert page.locator(".headlines:visible").count() == 2 * page.locator(".finding").count()
    page.emulate_media(media="screen")


def test_after_back_the_whole_page_is_about_the_model_in_the_menu(page):
    page.select_option("#model", "random")
    page.goto("about:blank")
    page.go_back()
    page.wait_for_selector("body[data-ready]")

    shown = page.locator("[data-model]:visible").evaluate_all(
        "all => all.map(e => e.dataset.model)"
    )
    title = page.locator("#layerwise .plot").first.evaluate("plot => plot.layout.title.text")
    assert set(shown) == {page.input_value("#model")} == {title}

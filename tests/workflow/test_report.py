"""Every control of the report, in a browser."""

import pytest

from numlens.store.tables import read_frame, write_frame
from support.browser import column, opened
from support.world import HOSTILE_NAME

pytestmark = pytest.mark.xdist_group("finished")

NAME = HOSTILE_NAME + " </script><b>&amp;</b>"


@pytest.fixture(scope="module")
def page(finished, tmp_path_factory):
    checkout = finished.copy(tmp_path_factory.mktemp("report") / "a clone")
    results = checkout.folder / "results/small"
    for path in (results / f"tables/{name}.csv" for name in ("components", "fewshot_answers")):
        table = read_frame(path)
        write_frame(path, table.replace({"name": {table["name"][0]: NAME}}))
    checkout.run("results/small/report.html", "--force", "--allowed-rules", "write_report")
    with opened(results / "report.html", checkout.folder) as found:
        yield found


def drawn(page, figure, place=0):
    return page.locator(f"#{figure} .plot").nth(place).evaluate("plot => plot.data")


def test_it_opens_with_its_questions_a_few_findings_and_the_main_figure(page):
    top = [
        page.locator(selector).first.bounding_box()["y"]
        for selector in (".questions", ".headlines", "#cross_attribute", ".untested", ".claims")
    ]
    assert top == sorted(top) and 3 <= page.locator(".headlines li:visible").count() <= 5
    assert (
        page.locator("section h2").all_inner_texts()
        == page.locator(".questions li").all_inner_texts()
    )
    assert "A probe is a linear model" in page.inner_text("#section-probing")
    assert "Across models" in page.inner_text("body")
    assert page.locator("#section-comparison .claims:visible tbody tr").count() >= 2
    assert not page.locator(".untested li:visible").count()
    page.locator(".untested summary:visible").click()
    assert page.locator(".untested li:visible").count() >= 5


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
    assert curve["y"][1:] == pytest.approx(rows["fidelity"].tolist()[1:], abs=1e-3)
    cell = cells["z"][cells["y"].index("mass")][cells["x"].index("size")]
    assert cell == pytest.approx(rows.loc[2, "contamination"], abs=1e-3)
    shown = page.locator("[data-model]:visible").evaluate_all(
        "all => all.map(e => e.dataset.model)"
    )
    assert set(shown) == {model}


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
        table.get_by_role("button", name="r2").click()
        expected = scores.sort_values(ascending=ascending).tolist()
        assert [float(c) for c in column(table, "r2") if c] == pytest.approx(expected, abs=1e-3)

    answers = page.locator("#section-fewshot .answers")
    answers.locator("input").fill("ONERROR size")
    assert set(column(answers, "name")) == {NAME}
    answers.locator("input").fill("no such name")
    assert "Showing 0 of 0 rows" in answers.inner_text()


def test_a_warning_stands_beside_its_number(page, finished):
    page.select_option("#model", "random")
    page.click("#fewshot summary >> nth=0")
    table, rows = (
        page.locator("#fewshot table"),
        finished.table("fewshot").query("model == 'random'"),
    )
    table.wait_for()
    doubtful = (rows["parsed"] < 0.8) | (rows["agreement"] < 0.8) | (rows["capped"] > 0.2)

    headers = table.locator("th").all_inner_texts()
    assert headers[headers.index("rho") + 1] == "warning" and doubtful.any()
    assert list(map(bool, column(table, "warning"))) == doubtful.tolist()
    assert page.locator("#fewshot .warnings li", has_text="model random").count() == doubtful.sum()


def test_the_methods_give_the_studys_settings_and_can_be_copied(page):
    page.click("#copy")
    page.wait_for_selector("#copy >> text=Copied")
    text = page.evaluate("navigator.clipboard.readText()")
    assert "60 training, 20 dev and 40 test entities, from my table.csv" in text
    assert "100 resamples" in text and "Wold, S." in text and "LoRA" not in text


def test_it_fits_a_phone_and_prints_every_model_and_saved_figure(page, finished):
    assert not page.locator("#layerwise img").is_visible()
    page.check("#layerwise input[type=checkbox]")
    assert page.locator("#layerwise img").is_visible()

    page.set_viewport_size({"width": 375, "height": 700})
    page.wait_for_function("document.documentElement.scrollWidth <= 375")
    page.emulate_media(media="print")
    widths = page.locator("img:visible").evaluate_all("all => all.map(i => i.naturalWidth)")
    assert len(widths) == len(list(finished.folder.glob("results/small/figures/*.png")))
    assert min(widths) > 300 and not page.locator(".plot:visible").count()
    assert page.locator(".headlines:visible").count() == 2
    page.emulate_media(media="screen")
    page.set_viewport_size({"width": 1000, "height": 800})


def test_after_back_the_whole_page_is_about_the_model_in_the_menu(page):
    tab = page.context.browser.new_page()
    tab.goto(page.url)
    tab.select_option("#model", "random")
    tab.goto("about:blank")
    tab.go_back()
    tab.wait_for_selector("body[data-ready]")

    shown = tab.locator("[data-model]:visible").evaluate_all("all => all.map(e => e.dataset.model)")
    title = tab.locator("#layerwise .plot").first.evaluate("plot => plot.layout.title.text")
    assert set(shown) == {tab.input_value("#model")} == {title}

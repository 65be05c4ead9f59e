"""Figures for a paper, and the words and colours of any figure."""

import matplotlib
import pandas as pd
import pytest
from matplotlib.colors import same_color
from matplotlib.text import Text

from numlens.config import Figures
from numlens.figures.job import drawn
from numlens.figures.layout import facets
from numlens.figures.theme import COLOURS, styles, theme
from numlens.store.tables import read_frame
from numlens.study.catalog import FIGURES
from numlens.vocabulary import Labels, in_unit
from support.studies import study_with

LABELS = Labels({"size": "girth"}, {"trained": "Big_One", "random": "Blank"}, {"mass": "kg"})


@pytest.fixture
def tables(format_2):
    return lambda name: read_frame(format_2 / f"results/small/tables/{name}.csv")


def for_a_paper(name, *tables):
    """Return the figure, and the texts that it shows."""
    with matplotlib.rc_context(theme(Figures(paper=True))):
        figure = drawn(FIGURES[name].module, tables, {}, LABELS, paper=True)
        figure.draw_without_rendering()
    return figure, [text for text in figure.findobj(Text) if text.get_visible() and text.get_text()]


def test_a_figure_of_one_panel_is_a_column_wide_and_has_labels_and_no_title(tables):
    figure, texts = for_a_paper("baselines", tables("baselines").query("model == 'trained'"))
    words, box = " ".join(text.get_text() for text in texts), figure.get_tightbbox()

    assert figure.get_figwidth() == 3.25 and 0 <= box.x0 < box.x1 <= 3.25
    assert "Big_One" in words and "girth" in words and "name alone" in words
    assert not {"trained", "size", "isolated", "baselines"} & set(words.split())
    assert {text.get_fontsize() for text in texts} == {6.5, 7}


def test_steering_is_as_wide_as_the_text_and_gives_its_effect_in_the_unit(tables):
    doses = tables("steering_doses").query("model == 'trained'")
    doses = doses.assign(median_answer=50 + 10 * doses["dose"])
    figure, _ = for_a_paper("steering_doses", doses, tables("steering").assign(control_bar=0.27))
    wedge = figure.axes[0].collections[-1].get_paths()[0].vertices
    assert wedge[:, 1].max() == pytest.approx(0.27 * doses["dose"].max())
    assert figure.get_figwidth() == 6.75
    assert figure.axes[1].get_title().splitlines()[1:] == ["steering mass", "median 30 → 70 kg"]


def test_where_no_edit_ran_the_figure_shows_the_accuracy_that_stopped_them(tables):
    comparison = tables("comparison").query("model == 'random'")
    figure, _ = for_a_paper("comparison_edits", tables("comparison_edits").head(0), comparison)
    points = [
        x for line in figure.axes[0].lines if line.get_marker() == "o" for x in line.get_xdata()
    ]
    assert points == comparison["accuracy_paired"].tolist()
    assert "skipped" in figure.legends[0].get_texts()[0].get_text()


def test_many_panels_go_on_to_another_line():
    figure, panels = facets(pd.DataFrame({"pair": list("abcdef")}), "Title", columns="pair")
    assert panels[0][0].get_gridspec().get_geometry() == (2, 3) and figure.get_figwidth() < 11


def test_a_measure_keeps_its_colour_whatever_it_is_drawn_with():
    for names in (["contamination"], ["fidelity, all held", "contamination, one held"]):
        with matplotlib.rc_context(theme(Figures())):
            assert same_color(styles(names)[names[-1]]["color"], COLOURS[2])


def test_two_models_with_one_label_stay_apart():
    catalog = {"mine": {"source": "lab/mine", "label": "GPT-2"}}
    labels = Labels.of(study_with(models=["gpt2", "mine"], model_catalog=catalog).config)
    assert labels.models == {"gpt2": "GPT-2 (gpt2)", "mine": "GPT-2 (mine)"}


@pytest.mark.parametrize(
    ("values", "unit", "words"),
    [
        ([-44, 1937], "year", "−44 → 1937"),
        ([1200, 2.5e7], "count", "1,200 → 2.50e7"),
        ([-3.456, 40], "degree", "−3.46 → 40°"),
    ],
)
def test_a_change_is_worded_in_its_unit(values, unit, words):
    assert in_unit(values, unit) == words

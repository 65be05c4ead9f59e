import matplotlib
import pandas as pd
import pytest
from matplotlib.figure import Figure

from numlens.figures import steering
from numlens.figures.matrices import heatmap


@pytest.mark.parametrize(
    ("colours", "expected"), [("RdBu_r", "white black white"), ("viridis", "white white black")]
)
def test_a_heatmaps_numbers_stand_out_from_any_colour_map(colours, expected):
    columns = list("abcd")
    cells = pd.DataFrame({"row": "a", "column": columns, "value": [-1, 0, 1, None], "note": ""})
    with matplotlib.rc_context({"image.cmap": colours}):
        ax = Figure().subplots()
        heatmap(ax, cells, rows=["a"], columns=columns)
    assert [text.get_color() for text in ax.texts] == [*expected.split(), "black"]


def test_a_slope_that_rests_on_few_answers_is_marked():
    cells = {"source": "a", "target": ["a", "b"], "slope": 0.5, "low": 0.4, "high": 0.6}
    table = pd.DataFrame(cells).assign(model="m", direction="pls", parsed_min=[1, 0.3])
    figure = steering.draw(table)
    assert [text.get_text() for text in figure.axes[0].texts] == ["0.50\n±0.10", "0.50\n±0.10‡"]
    assert "under 80%" in figure.get_supxlabel()

import matplotlib
import pandas as pd
import pytest
from matplotlib.figure import Figure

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

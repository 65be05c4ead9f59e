import base64
import io
import json

import numpy as np
import pandas as pd
from PIL import Image

from numlens.config import Figures
from numlens.figures.job import draw
from numlens.report import embedding
from numlens.vocabulary import Labels


def test_a_long_table_is_sampled_to_its_room_and_says_how_long_it_was():
    rows = pd.DataFrame({"prompt_id": range(50_000), "answer": "x" * 50, "value": np.inf})
    packed = embedding.packed_table(rows)
    size = len(json.dumps(packed["rows"], separators=(",", ":"), allow_nan=False))
    assert packed["total"] == 50_000 and 0.9 < size / embedding.RAW_BYTES < 1.1


def test_values_keep_their_meaning():
    values = [0.12345, 1.5e-7, 1879.0, np.nan, -0.0004]
    packed = embedding.packed_table(pd.DataFrame({"x": values, "parsed": [1, 1, 0.5, 1, np.nan]}))
    assert [row[0] for row in packed["rows"]] == [0.123, 1.5e-7, 1879, None, -0.0004]
    assert packed["warnings"] == ["", "", "only 50% of the answers are readable", "", ""]


def test_a_chart_rounds_a_value_as_the_saved_figure_does(rng):
    values = [0.07533, -0.14542, *rng.uniform(-1, 1, 500)]
    rows = embedding.packed_table(pd.DataFrame({"rho": values}))["rows"]
    assert [f"{row[0]:.2f}" for row in rows] == [f"{value:.2f}" for value in values]


def embedded(pixels):
    Image.fromarray(pixels).save(png := io.BytesIO(), "PNG")
    packed = base64.b64decode(embedding.image(png.getvalue()).partition(",")[2])
    shown = np.asarray(Image.open(io.BytesIO(packed)).convert("RGB")).astype(int)
    return shown, len(packed) / png.tell()


def test_a_figure_keeps_its_colours():
    pixels = np.full((40, 300, 3), 255, np.uint8)
    pixels[:10], pixels[10:20, :, 0] = (0, 114, 178), np.linspace(0, 255, 300)
    shown, _ = embedded(pixels)
    assert (shown == pixels).all()


def test_a_crowded_figure_shrinks_and_looks_the_same(rng):
    cells = rng.integers(0, 256, (40, 40, 3), np.uint8)
    pixels = np.asarray(Image.fromarray(cells).resize((1200, 1200), Image.Resampling.BICUBIC))
    shown, share = embedded(pixels)
    assert share < 0.2 and np.abs(shown - pixels).mean() < 3


def test_a_figure_with_nothing_to_show_gives_the_page_its_reason(tmp_path):
    (table := tmp_path / "amplification.csv").write_text("model,setting,source,target\n")
    files = {kind: tmp_path / f"figure.{kind}" for kind in ("png", "pdf")}
    module = "numlens.experiments.probing.figures.amplification"
    draw({"tables": [table]}, files, module=module, options={}, look=Figures(), labels=Labels())
    assert embedding.reason_for_blank(files["png"].read_bytes()).startswith("Too few entities")

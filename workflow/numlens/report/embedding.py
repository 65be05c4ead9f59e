"""What the page carries inside it, made small enough to mail."""

import base64
import gzip
import io
import json
import math
from typing import Any

import pandas as pd
from PIL import Image

from numlens.report.doubts import warning

# Of JSON for a table with a row for each entity or prompt, and for any other.
RAW_BYTES, SUMMARY_BYTES = 350_000, 1_500_000
WIDEST = 1600  # pixels
EXACT_BYTES = 200_000  # of a picture without loss
LEFT_OUT = ["entity_id", "prompt_id"]


def is_raw(table: pd.DataFrame) -> bool:
    """Say whether it has a row for each entity or prompt."""
    return bool(set(LEFT_OUT) & set(table))


def packed_table(table: pd.DataFrame) -> dict[str, Any]:
    """Return its columns, its rows or a sample of them, and each row's warning."""
    raw = is_raw(table)
    total, table = len(table), table.drop(columns=LEFT_OUT, errors="ignore")
    step = total // 200 + 1
    size = step * len(json.dumps(_rows(table.iloc[::step]), separators=(",", ":")))
    if size > (room := RAW_BYTES if raw else SUMMARY_BYTES):
        table = table.sample(max(1, total * room // size), random_state=0).sort_index()
    doubts = [] if raw else [warning(row) for row in table.to_dict("records")]
    return {
        "columns": list(table),
        "rows": _rows(table),
        "total": total,
        "warnings": doubts if any(doubts) else [],
    }


def image(png: bytes) -> str:
    """Return a data address. Only a crowded picture is compressed with loss."""
    picture, packed = Image.open(io.BytesIO(png)).convert("RGB"), io.BytesIO()
    picture.thumbnail((WIDEST, 3 * WIDEST))
    picture.save(packed, "WEBP", lossless=True, method=1)
    if packed.tell() > EXACT_BYTES:
        picture.save(packed := io.BytesIO(), "WEBP", quality=85)
    return "data:image/webp;base64," + base64.b64encode(packed.getvalue()).decode()


def reason_for_blank(png: bytes) -> str:
    """Return why a figure has nothing to show, if so. Its job leaves that in the file."""
    return str(Image.open(io.BytesIO(png)).info.get("Comment", ""))


def plotting_library() -> str:
    """Return Plotly, gzipped and in base64, for the browser to unpack."""
    from plotly.offline import get_plotlyjs  # which a served audit does not need

    zipped = gzip.compress(get_plotlyjs().encode(), compresslevel=5, mtime=0)
    return base64.b64encode(zipped).decode()


def _rows(table: pd.DataFrame) -> list[list[Any]]:
    return [list(map(_short, row)) for row in table.to_dict("split")["data"]]


def _short(value: Any) -> Any:
    if not isinstance(value, float):
        return None if pd.isna(value) else value
    if not math.isfinite(value):
        return None if math.isnan(value) else str(value)
    if value.is_integer() and abs(value) < 1e15:
        return int(value)
    if abs(value) < 0.001:
        return float(f"{value:.2g}")
    # Charts round again, to two places, and after a last 5 could go the wrong way.
    return value if f"{value:.3f}".endswith("5") else round(value, 3)

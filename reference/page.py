"""Write docs/reference.md from the tables in this folder, so that no number is typed by hand.

A sentence that draws a conclusion stands under a condition on the tables, which a new run may end.
"""

import json
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd
import yaml

from numlens.paths import DEFAULTS

HERE = Path(__file__).resolve().parent
PAGE = HERE.parent / "docs/reference.md"
PARTS = yaml.safe_load((HERE / "parts.yaml").read_bytes())
MODELS = yaml.safe_load(DEFAULTS.read_bytes())["model_catalog"]


def table(name: str, **wanted: object) -> pd.DataFrame:
    """Return the rows with these values, of a table such as `probing/claims` or `published`."""
    rows = pd.read_csv((HERE / "tables" if "/" in name else HERE) / f"{name}.csv")
    for column, value in wanted.items():
        rows = rows[rows[column] == value]
    return rows


def rows(name: str, **wanted: object) -> list[dict[str, Any]]:
    return table(name, **wanted).to_dict("records")


def row(name: str, **wanted: object) -> dict[str, Any]:
    (only,) = rows(name, **wanted)
    return only


def group(name: str, **wanted: object) -> dict[str, Any]:
    """Return a group's row, or one of missing values if no entity fell into it."""
    (only,) = rows(name, **wanted) or [dict.fromkeys(table(name).columns)]
    return only


def finished_parts() -> list[str]:
    return [part for part in PARTS if (HERE / "tables" / part).is_dir()]


def made(part: str) -> dict[str, Any]:
    """Return a part's `commit`, and its settings by their dotted names."""
    return json.loads((HERE / "tables" / part / "made.json").read_bytes())


def claims(model: str) -> dict[str, dict[str, Any]]:
    """Return the claims that any part tests on a model, by their ids.

    A part may repeat the experiments that its own builds on, so the first to test a claim counts.
    """
    tested: dict[str, dict[str, Any]] = {}
    for part in (part for part in finished_parts() if "claims" in PARTS[part]["tables"]):
        for claim in rows(f"{part}/claims", model=model):
            if claim["verdict"] != "not tested":
                tested.setdefault(claim["id"], claim)
    return tested


def apart(part: str, source: str, target: str) -> dict[str, Any]:
    """Return the claim that two attributes are stored apart. With no third, it is either's own."""
    by_id = {claim["id"]: claim for claim in rows(f"{part}/claims")}
    ids = (
        f"stored apart {about}" for about in (f"{source} {target}", f"{target} {source}", source)
    )
    return next(by_id[claim] for claim in ids if claim in by_id)


def papers(count: str) -> str:
    return f"{row('published_counts', count=count)['value']:,}"


def number(value: float, digits: int = 2) -> str:
    return "n/a" if pd.isna(value) else f"{value:z.{digits}f}".replace("-", "−")


def interval(found: dict[str, Any], column: str, prefix: str = "", digits: int = 2) -> str:
    """Write a value, and its interval if it has one, whose columns begin with `prefix`."""
    low, high = found[f"{prefix}low"], found[f"{prefix}high"]
    ends = "" if pd.isna(low) else f" ({number(low, digits)} to {number(high, digits)})"
    return number(found[column], digits) + ends


def render() -> str:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(HERE),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {
        "number": number,
        "interval": interval,
        "percent": "{:.0%}".format,
        "thousands": "{:,}".format,
        "words": lambda key: key.replace("_", " "),
        "model": lambda key: MODELS[key]["label"],
    }
    functions = table, rows, row, group, made, claims, apart, papers
    environment.globals |= {function.__name__: function for function in functions}
    return environment.get_template("page.md.jinja").render(parts=finished_parts())


def write() -> None:
    PAGE.write_text(render(), encoding="utf-8")


if __name__ == "__main__":
    write()

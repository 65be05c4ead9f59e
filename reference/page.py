"""Write docs/reference.md from the tables in this folder, so that no number is typed by hand."""

import json
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd

from numlens.report.doubts import warning

HERE = Path(__file__).resolve().parent
PAGE = HERE.parent / "docs/reference.md"
# A claim goes under the first title that covers all of its verdicts.
CONCLUSIONS = {
    "Holds on every model that tests it": {"holds"},
    "Fails on every model that tests it": {"fails"},
    "Undetermined on every model that tests it": {"undetermined"},
    "Holds on some, and fails on none": {"holds", "undetermined"},
    "Fails on some, and holds on none": {"fails", "undetermined"},
    "Holds on some, and fails on others": {"holds", "fails", "undetermined"},
}


def table(name: str, **wanted: object) -> pd.DataFrame:
    """Return the rows of a committed table that have these values."""
    rows = pd.read_csv(HERE / f"{name}.csv")
    for column, value in wanted.items():
        rows = rows[rows[column] == value]
    return rows


def is_kept(name: str) -> bool:
    return (HERE / f"{name}.csv").exists()


def conclusions() -> dict[str, list[str]]:
    """Group the tested claims by their verdicts over the models."""
    claims = table("tables/claims").query("verdict != 'not tested'")
    groups: dict[str, list[str]] = {title: [] for title in CONCLUSIONS}
    for claim, rows in claims.groupby("claim", sort=False):
        verdicts = set(rows["verdict"])
        groups[next(title for title, most in CONCLUSIONS.items() if verdicts <= most)].append(claim)
    return {title: members for title, members in groups.items() if members}


def row(name: str, **wanted: object) -> dict[str, Any]:
    (only,) = table(name, **wanted).to_dict("records")
    return only


def used(setting: str) -> Any:
    """Return a setting of the published run, by its dotted name."""
    return json.loads(row("tables/settings", setting=setting)["value"])


def papers(count: str) -> str:
    return f"{row('published_counts', count=count)['value']:,}"


def number(value: float, digits: int = 2) -> str:
    return "n/a" if pd.isna(value) else f"{value:z.{digits}f}".replace("-", "−")


def interval(found: dict[str, Any], column: str) -> str:
    """Write a value, and its interval if it has one."""
    ends = "" if pd.isna(found["low"]) else f" ({number(found['low'])} to {number(found['high'])})"
    return number(found[column]) + ends


def render() -> str:
    loader = jinja2.FileSystemLoader(HERE)
    environment = jinja2.Environment(
        loader=loader,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {"number": number, "interval": interval, "code": "`{}`".format}
    functions = table, is_kept, conclusions, row, used, papers, warning
    helpers = {function.__name__: function for function in functions}
    return environment.get_template("page.md.jinja").render(helpers)


if __name__ == "__main__":
    PAGE.write_text(render(), encoding="utf-8")

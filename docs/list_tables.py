"""Rewrite the list of tables in outputs.md from their declarations: python docs/list_tables.py."""

import re
from pathlib import Path

from numlens.tables import Table, all_tables

PAGE = Path(__file__).with_name("outputs.md")
HEADER = "| Table | Holds | Key | Main columns |\n|---|---|---|---|\n"


def line(table: Table) -> str:
    name = f"`{table.name}`" + " †" * bool(table.latex)
    keys, columns = (", ".join(names.split()) for names in (table.keys, table.columns))
    return f"| {name} | {table.about} | {keys} | {columns} |\n"


def with_current_list(page: str) -> str:
    listed = HEADER + "".join(map(line, all_tables().values()))
    return re.sub(re.escape(HEADER) + r"(?:\|.*\n)*", lambda _: listed, page)


if __name__ == "__main__":
    PAGE.write_text(with_current_list(PAGE.read_text(encoding="utf-8")), encoding="utf-8")

"""Sources of facts, their splits, and the prompts made from them."""

from typing import TYPE_CHECKING

from numlens.lazy import exports

if TYPE_CHECKING:
    from numlens.answers.reading import parse_answer
    from numlens.data.tables.entities import read_table
    from numlens.data.tables.prompts import read_prompts

__all__ = ["parse_answer", "read_prompts", "read_table"]
__getattr__ = exports(
    __name__,
    parse_answer=".answers.reading",
    read_table="tables.entities",
    read_prompts="tables.prompts",
)

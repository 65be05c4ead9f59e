"""Sources of facts, their splits, the prompts made from them, and the answers to those."""

from numlens.data.answers import parse_answer
from numlens.data.tables import read_table

__all__ = ["parse_answer", "read_table"]

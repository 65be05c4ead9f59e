"""Sources of facts, their splits, and the prompts made from them."""

from numlens.data.tables import read_table

__all__ = ["read_table"]

"""Summary tables for a paper, as floats that need the booktabs package."""

from numlens.report.latex.cells import to_latex

__all__ = ["to_latex"]

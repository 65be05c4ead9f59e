"""Probes and statistics, on arrays and frames."""

from numlens.analysis.correlations import partial_spearman
from numlens.analysis.pls import fit_pls

__all__ = ["fit_pls", "partial_spearman"]

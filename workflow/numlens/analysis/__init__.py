"""Probes and statistics, on arrays and frames."""

from numlens.analysis.correlations import partial_spearman
from numlens.analysis.overlap import pattern_overlap
from numlens.analysis.pls import fit_pls
from numlens.analysis.probes import load_probes

__all__ = ["fit_pls", "load_probes", "partial_spearman", "pattern_overlap"]

"""The console of `numlens run`, which Snakemake finds by this package's name.

Snakemake imports it at every start, before a clone's Snakefile has said which numlens to use. So it
imports nothing from numlens.
"""

from snakemake_logger_plugin_numlens.console import Console as LogHandler

__all__ = ["LogHandler"]

"""Where the workflow's own files are, in a clone or in an installed wheel."""

from pathlib import Path

PACKAGE = Path(__file__).resolve().parent
INSTALLED = (PACKAGE / "bundle" / "Snakefile").exists()
ROOT = PACKAGE / "bundle" if INSTALLED else PACKAGE.parents[1]

SAMPLE = ROOT / "data" / "sample.csv"
DEFAULTS = ROOT / "config" / "config.yaml"

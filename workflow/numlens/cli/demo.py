"""`numlens demo`: a small study of a real model."""

import argparse
from pathlib import Path

from numlens.cli.workflow import exec_snakemake
from numlens.paths import ROOT


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("--configfile", "--configfiles", nargs="+", type=Path, default=[])
    overlays, others = parser.parse_known_args(arguments)
    return exec_snakemake(others, [ROOT / "config" / "demo.yaml", *overlays.configfile])

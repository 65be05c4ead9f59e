"""`numlens plan`: estimate a study's model requests and run time."""

import argparse
from pathlib import Path

from numlens.cli.workflow import require_writable


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="numlens plan")
    parser.add_argument("targets", nargs="*", metavar="FILE", help="by default, the whole study")
    parser.add_argument("--configfile", "--configfiles", nargs="+", type=Path, default=[])
    parser.add_argument("--json", action="store_true", help="print a list of records")
    options = parser.parse_args(arguments)
    require_writable()
    from numlens.study import plan_table, planning  # Snakemake is slow to import

    jobs = planning.plan(options.configfile, options.targets)
    print(plan_table.as_json(jobs) if options.json else plan_table.as_text(jobs))
    return 0

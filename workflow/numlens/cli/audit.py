"""`numlens audit`: how far irrelevant numbers drag a model's answers to a table of prompts."""

import argparse
import os
from pathlib import Path

from numlens.cli.workflow import become_snakemake, require_writable

# Snakemake's options with which no job runs.
CHANGING_NOTHING = {"-n", "--dry-run", "--dryrun", "--unlock", "--summary", "--dag", "--rulegraph"}


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="numlens audit", allow_abbrev=False, epilog="Any other option goes to Snakemake."
    )
    parser.add_argument("model", metavar="MODEL", help="a hub name, a folder or a catalog entry")
    parser.add_argument(
        "prompts", metavar="PROMPTS", help="a table, or `sample` for the bundled one"
    )
    parser.add_argument("--name", default="audit", help="write to results/NAME/")
    parser.add_argument("--locate", action="store_true", help="also find the layers and heads")
    parser.add_argument("--repair", action="store_true", help="also make and test repairs")
    parser.add_argument(
        "--chat",
        action=argparse.BooleanOptionalAction,
        help="use the chat template for every prompt, or for none",
    )
    parser.add_argument(
        "--reasoning", type=int, default=0, metavar="TOKENS", help="let it think first"
    )
    parser.add_argument("--questions", type=int, metavar="N", help="use at most this many prompts")
    parser.add_argument(
        "--gpus", type=int, metavar="N", help="by default, 1 if this machine has any"
    )
    parser.add_argument(
        "--configfile", "--configfiles", nargs="+", default=[], help="further settings"
    )
    parser.add_argument("--directory", "-d", type=Path, help="put results/ in this folder")
    parsed, others = parser.parse_known_args(arguments)
    options = vars(parsed)
    files, directory = list(map(Path, options.pop("configfile"))), options.pop("directory")
    if directory:  # the paths that were typed start from here
        files = [path.absolute() for path in files]
        for key in ("model", "prompts"):
            if Path(options[key]).exists():
                options[key] = str(Path(options[key]).absolute())
        directory.mkdir(parents=True, exist_ok=True)
        os.chdir(directory)
    require_writable()
    from numlens.study import audits
    from numlens.study.config import study_from

    files = [audits.write_config(audits.AuditOptions(**options)), *files]
    if not CHANGING_NOTHING & set(others) and (moved := audits.claim_folder(study_from(files))):
        print(f"The earlier audit, of another model or other prompts, is now in {moved}.")
    return become_snakemake([*others, "--configfile", *map(str, files)])

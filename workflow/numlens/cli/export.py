"""`numlens export`: one archive of a finished study, to hand on."""

import argparse
from pathlib import Path


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="numlens export")
    parser.add_argument("study", type=Path, help="its name, or its folder")
    parser.add_argument("--output", type=Path, help="by default STUDY.zip, in this folder")
    options = parser.parse_args(arguments)
    from numlens.api.archive import write_archive  # pandas is slow to import
    from numlens.api.study import open_study

    named = Path("results") / options.study
    study = open_study(named if named.is_dir() else options.study)
    path = options.output or Path(f"{study.folder.absolute().name}.zip")
    disclosure = write_archive(study, path)
    print(f"Wrote {path}, {path.stat().st_size / 1e6:,.1f} MB.\n{disclosure}")
    return 0

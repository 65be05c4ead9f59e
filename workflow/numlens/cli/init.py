"""`numlens init`: the files to start a study from."""

import argparse
import shutil
from pathlib import Path

from numlens.paths import ROOT, SAMPLE

STARTER_FILES = {
    "study.yaml": ROOT / "config" / "starter.yaml",
    "entities.csv": SAMPLE,
    "entities-credits.md": ROOT / "data" / "README.md",
    "data/billing.jsonl": ROOT / "data" / "billing.jsonl",
    "slurm/config.yaml": ROOT / "slurm" / "config.yaml",
    "slurm/site.yaml": ROOT / "slurm" / "site.yaml",
}


def main(arguments: list[str]) -> int:
    argparse.ArgumentParser(prog="numlens init").parse_args(arguments)
    for name, original in STARTER_FILES.items():
        path = Path(name)
        if path.exists():
            print(f"Kept {path}")
        else:
            path.parent.mkdir(exist_ok=True)
            shutil.copyfile(original, path)
            print(f"Wrote {path}")
    print("Next: numlens run --configfile study.yaml")
    print("It writes results/<study>/report.html, with figures and tables beside it.")
    return 0
